import io

import pytest
import scipy.io

from milcore.data.formats import matlab


@pytest.fixture
def loadmat_in_this_process(monkeypatch):
    """Spare an undamaged MATLAB file the start of a process."""
    monkeypatch.setattr(matlab, "_loadmat", lambda raw: scipy.io.loadmat(io.BytesIO(raw)))
