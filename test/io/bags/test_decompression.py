import tracemalloc

import pytest

from test.io.bags.recordings import DEPTH_TOPIC, build_stream, run_bag, write_bag

decompression = pytest.importorskip("mdl_segmentation.io.bags.decompression")
zstd = decompression.zstd


def compress_zeros(mebibytes, has_size):
    compressor = zstd.ZstdCompressor()
    if has_size:
        compressor.set_pledged_input_size(mebibytes * 2**20)
    return (
        b"".join(compressor.compress(bytes(2**20)) for _ in range(mebibytes)) + compressor.flush()
    )


def test_concatenated_frames_are_decompressed():
    assert decompression.decompress_zstd(zstd.compress(b"a") + zstd.compress(b"b")) == b"ab"


def test_a_truncated_frame_is_rejected():
    with pytest.raises(ValueError, match="truncated"):
        decompression.decompress_zstd(compress_zeros(9, has_size=True)[:-9])


@pytest.mark.parametrize("has_size", [True, False])
def test_memory_is_bounded_by_the_limit(monkeypatch, has_size):
    monkeypatch.setattr(decompression, "MAX_DECOMPRESSED_BYTES", 2**20)
    data = compress_zeros(100, has_size)
    tracemalloc.start()
    with pytest.raises(ValueError, match="over the limit of 1 MiB"):
        decompression.decompress_zstd(data)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < (2**20 if has_size else 20 * 2**20)


def test_an_oversized_message_is_one_skipped_frame(tmp_path, capsys):
    replacements = [compress_zeros(513, has_size=True)]

    def replace_first_frame(topic, data):
        return replacements.pop() if topic == DEPTH_TOPIC and replacements else data

    source = write_bag(tmp_path / "in", build_stream(), edit_data=replace_first_frame)
    assert run_bag(source, "-o", tmp_path / "out") == 0
    line = capsys.readouterr().out
    assert "2 frames of 3" in line and "over the limit of 512 MiB" in line


@pytest.mark.parametrize("bag_format", [("mcap", "storage"), ("ros1", "lz4"), ("ros1", "bz2")])
def test_the_limit_applies_to_chunks(tmp_path, monkeypatch, capsys, bag_format):
    monkeypatch.setattr(decompression, "MAX_DECOMPRESSED_BYTES", 2**16)
    assert (
        run_bag(write_bag(tmp_path / "in", build_stream(), *bag_format), "-o", tmp_path / "out")
        == 1
    )
    assert "over the limit" in capsys.readouterr().err
