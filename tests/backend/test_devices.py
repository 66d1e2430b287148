import sys

import numpy as np
import pytest

import tnsearch
from tests.networks import planted
from tnsearch.cli import main
from tnsearch.fitting.als import DenseAls

torch = pytest.importorskip("torch")
torch.set_num_threads(1)

X = planted("ring", 6, seed=0, ranks=(2, 3))[0]
FIELD = np.sin(np.indices((40, 50, 60)).prod(0) / 9000)
needs_no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")


@pytest.fixture(params=["torch", "cuda"])
def device(request, monkeypatch):
    """PyTorch's CPU is made to refuse what a GPU would: mixing its arrays with NumPy's."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")

    def refuse(*args, **kwargs):
        raise TypeError("a device's array was handed to NumPy")

    class Strict(torch.overrides.TorchFunctionMode):
        products = 0

        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function is not torch.asarray:
                assert not any(isinstance(arg, np.ndarray) for arg in args), function
            self.products += "matmul" in function.__name__
            return function(*args, **(kwargs or {}))

    monkeypatch.setattr(torch.Tensor, "__array__", refuse)
    with Strict() as mode:
        yield request.param
    assert mode.products


def true_error(result, x):
    return np.linalg.norm(result.reconstruct() - x) / np.linalg.norm(x)


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (X, {"topology": "ring", "tol": 1e-4}),
        (X * np.exp(1j * np.indices(X.shape)[0]), {"topology": "ring", "tol": 1e-4}),
        (X.astype(np.float32)[::-1], {"topology": "tucker", "tol": 0.3}),
        (FIELD, {"tol": 0.05}),
        (FIELD[:37, :29, 50], {"tol": 0.01}),
        (np.zeros((3, 4, 5)), {"tol": 0.1}),
    ],
    ids=["ring", "complex", "single", "long modes", "padded", "zero"],
)
def test_a_search_does_as_well_as_in_numpy(device, x, options):
    options |= {"max_fits": 8, "workers": 0}
    result, usual = tnsearch.search(x, device=device, **options), tnsearch.search(x, **options)
    assert result.target_met
    assert result.params <= 1.1 * usual.params
    assert all(type(core) is np.ndarray for core in result.network.cores)
    if x.any():
        assert result.error == pytest.approx(true_error(result, x), abs=1e-6)


@pytest.mark.parametrize("kind", ["dense", "masked", "network"])
def test_a_fit_gives_the_error_that_numpy_does(device, kind):
    x, options = FIELD[::2, ::2], {}
    if kind == "masked":
        options = {"mask": np.random.default_rng(0).random(x.shape) < 0.8}
    if kind == "network":
        x, options = tnsearch.search(np.tile(FIELD, 8), "tt", tol=0.01, max_fits=1, workers=0), {}
    structure = tnsearch.graph("tt", 3).structure(x.shape, [4, 4])
    usual = tnsearch.fit(x, structure, **options)
    assert tnsearch.fit(x, structure, device=device, **options).error == pytest.approx(
        usual.error, rel=1e-3
    )


@pytest.mark.parametrize("lowered", ["autocast", "common", "backend"])
def test_the_callers_lower_precision_does_not_reach_the_fits(device, lowered):
    backends = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
    place, seen = "cuda" if device == "cuda" else "cpu", set()

    def settings():
        return torch.is_autocast_enabled(place), *[each.fp32_precision for each in backends]

    def search():
        options = {"tol": 0.3, "max_fits": 4, "workers": 0, "device": device}
        result = tnsearch.search(X, "ring", progress=lambda _: seen.add(settings()), **options)
        return [core.tobytes() for core in result.network.cores]

    usual = search()
    try:
        if lowered == "common":
            torch.set_float32_matmul_precision("medium")
        if lowered == "backend":
            backends[0].fp32_precision = "tf32"
        with torch.autocast(place, enabled=lowered == "autocast"):
            before = settings()
            assert search() == usual
            assert settings() == before
        assert lowered != "common" or torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert seen == {(False, "ieee", "ieee")}


def test_a_full_gpu_is_one_line_and_the_run_goes_on_elsewhere(tmp_path, monkeypatch, capsys):
    def full(*args):
        raise torch.OutOfMemoryError

    np.save(tmp_path / "x.npy", X)
    run = tmp_path / "run"
    options = ["--tol", "0.3", "--max-fits", "5", "--device", "torch", "--workers", "0"]
    with monkeypatch.context() as patch:
        patch.setattr(DenseAls, "sweep", full)
        assert main(["search", str(tmp_path / "x.npy"), "--out", str(run), *options]) == 2
    assert "error: out of memory: the GPU is full" in capsys.readouterr().err
    assert tnsearch.resume(run, device="cpu").target_met


@needs_no_gpu
def test_a_missing_gpu_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(tnsearch.InputError, match="'cuda' is not available: PyTorch here"):
        tnsearch.search(X, device=torch.device("cuda"), run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()
    with pytest.raises(tnsearch.InputError, match="not available"):
        tnsearch.fit(X, tnsearch.graph("tt", 6).structure(X.shape, [2] * 5), device="CUDA")


@pytest.mark.parametrize(("name", "words"), [("gpu", "cuda"), ("cuda:1", "CUDA_VISIBLE_DEVICES")])
def test_other_names_are_explained(name, words):
    with pytest.raises(tnsearch.InputError, match=words):
        tnsearch.search(X, device=name)


def test_a_run_opens_and_resumes_where_its_device_is_missing(tmp_path, monkeypatch):
    def stop(progress):
        raise RuntimeError

    with pytest.raises(RuntimeError):
        tnsearch.search(X, "ring", tol=1e-4, device="torch", run_dir=tmp_path, progress=stop)
    monkeypatch.setitem(sys.modules, "array_api_compat.torch", None)
    assert tnsearch.load(tmp_path).stop_reason == "unfinished"
    with pytest.raises(tnsearch.InputError, match=r"install tnsearch\[torch\]"):
        tnsearch.resume(tmp_path)
    assert tnsearch.resume(tmp_path, device="cpu").optimal
