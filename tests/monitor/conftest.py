import pytest


@pytest.fixture(scope="session")
def lettered(llama, tmp_path_factory):
    """A study's two monitors for questions with options."""
    from monitored import save_monitors

    return save_monitors(tmp_path_factory.mktemp("lettered"), str(llama))


@pytest.fixture(scope="session")
def worded(llama, tmp_path_factory):
    """The same for open questions."""
    from monitored import save_monitors

    return save_monitors(tmp_path_factory.mktemp("worded"), str(llama), is_open=True)


@pytest.fixture
def model():
    import tiny

    return tiny.make_model()
