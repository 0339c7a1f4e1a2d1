import pytest

from beam_jobs.bulk.job import predict_files
from beam_jobs.prepare import Data, prepare
from beam_jobs.runners.options import use_options
from keras_copy.errors import InputError


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--runer=DaskRunner", "no option --runer"),
        ("--runner=Nonsense", "Nonsense"),
        ("--runner=DaskRunner", "dask_client_address"),
        ("--direct_num_workers=many", "refuses"),
        ("stray", "stray"),
    ],
)
def test_wrong_beam_options(flag, cause):
    with pytest.raises(InputError, match=cause):
        use_options([flag])


@pytest.mark.parametrize(
    ("flags", "remote"),
    [
        ("--runner=DataflowRunner", True),
        ("--runner=FlinkRunner --flink_master=127.0.0.1:8081", True),
        ("--runner=SparkRunner --spark_master_url=spark://127.0.0.1:7077", True),
        ("--runner=SparkRunner --spark_master_url=local[2]", False),
        ("--runner=FlinkRunner", False),
        ("--runner=PortableRunner --environment_type=LOOPBACK", False),
    ],
)
def test_which_runners_have_workers_elsewhere(flags, remote):
    assert use_options(flags.split()).remote == remote


def test_a_remote_runner_refuses_local_paths_before_anything_is_read(bucket, tmp_path):
    flags, local = ["--runner=PortableRunner"], str(tmp_path / "a.csv")
    with pytest.raises(InputError, match="scratch folder as a URL"):
        prepare(Data(f"{bucket.url}/a.csv"), tmp_path / "out", beam_options=flags)
    flags.append(f"--temp_location={bucket.url}/scratch")
    with pytest.raises(InputError, match=r"Copy .*a\.csv to an object store"):
        predict_files(pattern=local, out=f"{local}.gz", load_model=None, beam_options=flags)
    assert list(tmp_path.iterdir()) == []
