"""Following the advice of a refusal."""

import re
import shlex

import pytest

from dgrn import InputError

_VALUE = r"""(?:'[^']*'|[\w@%+=:/-]+(?:\.[\w@%+=:/-]+)*)"""


def refusal(call, *arguments, **options):
    with pytest.raises(InputError) as refused:
        call(*arguments, **options)
    return str(refused.value)


def offered(message, flag):
    """Each value that the message gives for a flag, as a shell would pass it on."""
    return [shlex.split(value)[0] for value in re.findall(rf"{flag}[ =]({_VALUE})", message)]
