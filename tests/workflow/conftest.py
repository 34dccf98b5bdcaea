import pytest
from filelock import FileLock


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """Build a folder once for all test processes."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent

    def build(name, make):
        with FileLock(shared / f"{name}.lock"):
            if not (done := shared / f"{name}.done").exists():
                make(shared / name)
                done.touch()
        return shared / name

    return build


@pytest.fixture(scope="session")
def model(once):
    import tiny

    return once("model", tiny.save_model)


@pytest.fixture(scope="session")
def finished(once, model):
    """A study with its default target built. Tests only read it."""
    from project import Project

    return Project(once("finished", lambda folder: Project(folder, model).run()))


@pytest.fixture(scope="session")
def three_roles(once, model):
    """The same without the ladder."""
    from project import Project

    return Project(once("three roles", lambda folder: Project(folder, model, ladder=False).run()))


@pytest.fixture
def project(three_roles, tmp_path):
    return three_roles.copy(tmp_path / "project")


@pytest.fixture
def fresh(model, tmp_path):
    """Configured like `project`, with nothing built."""
    from project import Project

    return Project(tmp_path / "fresh", model, ladder=False)
