"""Everything that decides a run. Imports no TensorFlow."""

import os
import re
from functools import cache
from typing import Any, Literal

from pydantic import Field, field_validator

from beam_jobs.readers import ReadSettings
from keras_copy.settings import (
    DecodeSettings,
    ModelSettings,
    Settings,
    TextSettings,
    TrainSettings,
    VocabularySettings,
)
from keras_copy.tasks.points import FEWEST_POINTS
from keras_copy.tasks.points.point_settings import PointSettings

TaskName = Literal["text", "hull", "delaunay", "tsp"]
_WIDTHS = ("encoder_size", "decoder_size")


class DataSettings(Settings):
    """The files. Relative paths in a config file start from that file's folder."""

    train: str
    """Training pairs: a file, folder, glob or URL."""
    dev: str | None = None
    """Pairs that choose the best weights and bless the model. By default, split off `train`."""
    test: str | None = None
    """Pairs that are scored and reported, and decide nothing."""
    must_pass: str | None = None
    """Pairs that are trained on, and that a blessed model gets right."""
    unlabelled: str | None = None
    """Sources with no targets, in any format that `--input` reads."""
    schema_file: str | None = None
    """The file that `decode.schema` came from. As long as it exists, it is read in its place."""
    augment: bool = True
    """With up to 2,000 pairs, also train on pairs that are made by swapping their copied spans."""
    dictionary: str | None = None
    """A bilingual dictionary, through which pointed words are translated."""
    wordpieces: str | None = None
    """A `vocab.txt` for the unit `wordpiece`. By default the pieces are learned."""
    vectors: str | None = "auto"
    """Pretrained vectors: `auto`, `none`, a BERT's name on the hub or its folder, or a file in
    word2vec's or GloVe's text format. `auto` gives a model of English a small table, which is
    downloaded once. With `init_from`, neither this nor `wordpieces` is read."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the shuffling of records."""


class TeacherSettings(Settings):
    """Who writes the targets of `data.unlabelled`, and which of them are kept."""

    name: str = Field("self", min_length=1)
    """A preset with a pretrained encoder, a run folder, or the base URL of an OpenAI-compatible
    server. `self` is the model that the pairs give, and with `none` nothing is labelled."""
    keep: float = Field(0.6, gt=0, le=1)
    """The share of a trained teacher's usable labels that is kept, the surest first."""
    model: str | None = Field(None, min_length=1)
    """The name of the model at a URL."""
    instruction: str | None = None
    """What the task is, in your own words, for the model at a URL."""
    examples: int = Field(8, ge=0, le=100)
    """How many of the nearest training pairs a request shows."""
    prompt_characters: int = Field(6000, ge=200)
    """The longest request, in UTF-8 bytes. Examples are left out to fit,
    since some servers cut it in silence."""
    max_tokens: int = Field(2048, ge=1)
    """The longest reply, with any reasoning."""
    most_requests: int = Field(2000, ge=1)
    """The most rows that are sent to a URL."""
    concurrency: int = Field(4, ge=1, le=64)
    """The most requests at one time."""
    timeout: float = Field(120, gt=0)
    """Seconds to wait for a reply."""

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if "://" in name and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", name):
            raise ValueError("give a plain http or https URL, and any key in OPENAI_API_KEY")
        return name


class ExportSettings(Settings):
    """What an export holds."""

    tflite: bool = True
    """Also convert it to a float TFLite file."""
    max_points: int = Field(512, ge=FEWEST_POINTS, le=4096)
    """The largest set that a model of points takes."""


class EvaluateSettings(Settings):
    """How the export is scored."""

    dev_rows: int | None = Field(2000, ge=1)
    """Most dev rows to decode, spread evenly over the file; null takes all."""
    test_rows: int | None = Field(None, ge=1)
    """Likewise for the test rows."""
    examples: int = Field(10, ge=0)
    """How many dev rows the report shows of each kind of error, and of the right ones."""


class ReleaseSettings(Settings):
    """Which models are served, and where."""

    metric: str | None = None
    """The dev score that is compared with the served version's. By default, prepare chooses."""
    require: Literal["no-worse", "better"] = "no-worse"
    """A candidate may fall short of the served version by the margin, or must lead by it."""
    margin: float | None = Field(None, ge=0)
    """In points of the metric. By default the noise: half the width of the difference's 90%
    interval, by a paired bootstrap."""
    thresholds: dict[str, float] = Field(default_factory=dict)
    """Dev scores that a candidate must reach, such as `{rougeL: 40}`."""
    repository: str | None = None
    """A shared repository that also gets blessed models, and whose version is the one to beat."""
    keep: int | None = Field(None, ge=1)
    """How many versions, and earlier trained models, to keep; null keeps all."""


class RunConfig(Settings):
    """A whole run."""

    task: TaskName = "text"
    """Text to text, or one of the Pointer Network's problems on points."""
    init_from: str | None = None
    """A run folder or SavedModel whose weights, vocabulary and architecture to start from."""
    data: DataSettings
    read: ReadSettings = ReadSettings()
    text: TextSettings = TextSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    model: ModelSettings = ModelSettings()
    points: PointSettings = PointSettings()
    train: TrainSettings = TrainSettings()
    teacher: TeacherSettings = TeacherSettings()
    decode: DecodeSettings = DecodeSettings()
    export: ExportSettings = ExportSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    release: ReleaseSettings = ReleaseSettings()

    @property
    def teacher_kind(self) -> Literal["none", "self", "preset", "run", "url"]:
        """A loaded config has a run folder as an absolute path, so any other word is a preset."""
        name = self.teacher.name
        if not self.data.unlabelled or name == "none":
            return "none"
        if name == "self":
            return "self"
        if name.startswith(("http://", "https://")):
            return "url"
        return "run" if os.path.isabs(name) else "preset"

    @property
    def trains_small_models(self) -> bool:
        """Whether none, a teacher included, is a BERT or wider than the default."""
        model, default = self.model, ModelSettings()
        is_wide = any(getattr(model, x) > getattr(default, x) for x in _WIDTHS)
        return not (is_wide or model.pretrained or self.teacher_kind in ("preset", "run"))

    def by_name(self, *sections: str) -> dict[str, Any]:
        """The settings of `sections` as JSON, by the names that `--set` takes."""
        dumps = {name: getattr(self, name).model_dump(mode="json") for name in sections}
        return {f"{name}.{key}": x for name, dump in dumps.items() for key, x in dump.items()}


@cache
def default_settings() -> dict[str, Any]:
    """Those of every section, by name."""
    config = RunConfig(data=DataSettings(train=""))
    return config.by_name(*(name for name, value in config if isinstance(value, Settings)))


class PredictConfig(Settings):
    """What can still be set for a trained model."""

    read: ReadSettings = ReadSettings()
    decode: DecodeSettings = DecodeSettings()
