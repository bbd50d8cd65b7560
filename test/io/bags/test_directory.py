import pytest

from mdl_segmentation.io.bags.directory import list_bag_files


def create_files(directory, names):
    for name in names:
        (directory / name).touch()


@pytest.mark.parametrize(
    "template",
    [
        "run_{index}.mcap",
        "2026_run_2026_05_23-10_00_00_{index}.db3",
        "{index}_run_2026_05_23-10_{minute:02d}_00.mcap",
        "{index}_run_7_2026_05_23-10_{minute:02d}_00.db3.zstd",
    ],
)
def test_split_files_without_metadata_are_ordered_by_their_index(tmp_path, template):
    # The local time in the names can step back.
    names = [template.format(index=index, minute=(55 + index) % 60) for index in range(12)]
    create_files(tmp_path, names)
    assert [path.name for path in list_bag_files(tmp_path)] == names


def test_a_partly_compressed_copy_is_ignored(tmp_path):
    create_files(tmp_path, ["run_0.mcap.zstd", "run_1.mcap", "run_1.mcap.zstd"])
    assert [path.name for path in list_bag_files(tmp_path)] == ["run_0.mcap.zstd", "run_1.mcap"]


@pytest.mark.parametrize(
    "names",
    [
        ["a_0.mcap", "b_1.mcap"],
        ["0_a_2026_05_23-10_00_00.mcap", "1_b_2026_05_23-10_01_00.mcap"],
        ["0_a_2026_05_23-10_00_00.mcap", "0_a_2026_05_24-10_00_00.mcap"],
    ],
)
def test_files_of_several_recordings_are_rejected(tmp_path, names):
    create_files(tmp_path, names)
    with pytest.raises(ValueError, match="several bags"):
        list_bag_files(tmp_path)
