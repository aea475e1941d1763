import threading
import warnings

from hband.errors import HbandWarning, quietly


def test_only_libraries_warnings_in_the_quiet_thread_are_dropped(recwarn):
    with quietly():
        warnings.warn("a library's", stacklevel=1)
        warnings.warn("hband's", HbandWarning, stacklevel=1)
        other = threading.Thread(target=warnings.warn, args=("another thread's",))
        other.start()
        other.join()
    warnings.warn("later", stacklevel=1)
    assert [str(x.message) for x in recwarn] == ["hband's", "another thread's", "later"]
