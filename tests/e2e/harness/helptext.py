"""The commands and options that isoctl's own help lists."""

import re


def command_names(isoctl):
    names = re.findall(r"^  (\S+(?: \S+)?)  ", isoctl("--help").ok(), re.MULTILINE)
    assert "run" in names and "gen list" in names
    return names


def option_names(isoctl, command):
    options = isoctl(*command.split(), "--help").ok().partition("\nOptions:\n")[2]
    return re.findall(r"^ +(?:-., )?(--\S+)", options, re.MULTILINE)
