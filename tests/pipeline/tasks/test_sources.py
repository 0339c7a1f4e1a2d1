from pipeline.tasks.editing import Editing


def test_an_editing_model_reads_a_text_files_tabs_as_text(tmp_path):
    (tmp_path / "drafts.txt").write_text("\tAnn go to bed.\n\tBo go\thome.\n")
    read = Editing("edits").read_inputs(None, str(tmp_path / "drafts.txt"), {})
    assert list(read) == ["\tAnn go to bed.", "\tBo go\thome."]
