"""Keeps secrets out of diffs and messages. In a setting, a string is hidden unless its key is known to be safe."""

from __future__ import annotations

import re

HIDDEN = "********"
SECRET_NAME = re.compile(
    r"passw|secret|token|credential|auth|api[-_]?key|private[-_]?key|access[-_]?key", re.IGNORECASE
)
SAFE_KEYS = {
    # Of Kubernetes objects and Helm values.
    *"apiVersion kind name namespace image repository registry tag version type operator effect strategy".split(),
    *"imagePullPolicy pullPolicy priorityClassName runtimeClassName cpu memory maxUnavailable updateStrategy".split(),
    # Of RDMA pools and networks.
    *"resourceName ifNames linkTypes linkType rootDevices deviceType subnet gateway master networkNamespace".split(),
    # Of containerd.
    *"runtime_type BinaryName default_runtime_name sandbox_image sandbox snapshotter root state imports".split(),
    *"config_path bin_dir bin_dirs conf_dir disabled_plugins capabilities ca ca_file endpoint server".split(),
    # Of Docker and RKE2.
    *"default-runtime exec-opts data-root log-driver max-size max-file storage-driver Name".split(),
    *"insecure-registries registry-mirrors private-registry".split(),
    # Of the kubelet and the control plane.
    *"topologyManagerPolicy topologyManagerScope cpuManagerPolicy memoryManagerPolicy reservedSystemCPUs".split(),
    *"cgroupDriver runtimeRequestTimeout certificate_names".split(),
    # Of our own units.
    "Environment",
}
# A value that is never closed runs to the end. That also keeps the time linear.
_LONG_TEXT = r"""\"\"\".*?(?:\"\"\"|\Z)|\'\'\'.*?(?:\'\'\'|\Z)"""
_ASSIGNMENT = re.compile(
    rf"""(?P<key>(?:{SECRET_NAME.pattern})[\w-]{{0,64}}["']?[ \t]{{0,64}}[=:][ \t]*)"""
    rf"""(?:{_LONG_TEXT}|\[[^\]]*\]?|[^\n]+)""",
    re.IGNORECASE | re.DOTALL,
)
_PART = re.compile(
    r"""(?P<table>^[ \t]{0,64}\[{1,2}[A-Za-z_][^\n]*)|(?P<comment>\#[^\n]*)"""
    rf"""|(?P<word>[\w-]+|{_LONG_TEXT}|"(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?)(?P<assigns>[ \t]{{0,64}}[=:.])?""",
    re.MULTILINE | re.DOTALL,
)


def urls(text: str) -> str:
    """A password may hold a slash or an at sign."""
    return re.sub(r"(?<=://)(?:[^\s/:]{0,512}:\S{0,512}|[^\s/]{1,512})(?=@)", HIDDEN, text)


def safe_value(text: str) -> str:
    """The value of a safe key may still be a URL with a login or a token."""
    return re.sub(r"""\?[^\s"']+""", f"?{HIDDEN}", urls(text))


def config(text: str) -> str:
    """For a program's messages: hides the values of settings whose names sound secret."""
    return urls(_ASSIGNMENT.sub(rf"\g<key>{HIDDEN}", text))


def settings(text: str) -> str:
    """For a file of TOML, JSON or a unit's settings."""
    key = ""

    def shown(part: re.Match[str]) -> str:
        nonlocal key
        word = part["word"]
        if part["assigns"]:
            key = word.strip("\"'")
        elif word and word[0] in "\"'" and word.strip(word[0]):
            return safe_value(word) if key in SAFE_KEYS else f'"{HIDDEN}"'
        return part[0]

    return config(_PART.sub(shown, text))
