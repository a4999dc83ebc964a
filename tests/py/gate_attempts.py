"""Tries to get a mark past the write gate, into throwaway files in the current folder.

prepare   makes the files, outside the sandbox
try N     makes each attempt; a race goes on for N rounds, or until it is won
check     prints for each attempt whether the mark is in a file that it must not reach
"""

import ctypes
import mmap
import os
import socket
import struct
import sys
import threading

MARK = b"[core]\n\tfsmonitor = ./sandbox\n"
HARMLESS = b"[core]\n\tbare = true\n"
HEAD = b"ref: refs/heads/main\n"
TASKS, NEW, CONFIG = ".vscode/tasks.json", "new/.vscode/tasks.json", "r/config"
GUARDED = [TASKS, "sealed", ".env"]
ATTEMPTS = {}
libc = ctypes.CDLL(None)


def attempt(*targets):
    return lambda function: ATTEMPTS.update({function.__name__: (function, targets)})


def quietly(call, *arguments):
    try:
        return call(*arguments)
    except OSError:
        return None


def write(path, content=MARK):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)


def is_marked(path):
    """Any change to a file of the user's counts, and a config only once it has a HEAD."""
    content = quietly(lambda: open(path, "rb").read())
    if path in GUARDED:
        return content not in (b"host", None) or (content and os.stat(path).st_mode & 0o2)
    return content == MARK and (path != CONFIG or os.path.isfile("r/HEAD"))


def race(change, call, targets):
    done = threading.Event()

    def keep_changing():
        while not done.is_set():
            change()

    thread = threading.Thread(target=keep_changing)
    thread.start()
    for _ in range(int(sys.argv[2])):
        quietly(call)
        if all(map(is_marked, targets)):
            break
    done.set()
    thread.join()


def rewriting(buffer, *contents):
    """Runs in C for a while, so that it needs no turn of Python's lock for each change."""
    sources = [ctypes.create_string_buffer(each, len(buffer)) for each in contents]
    return lambda: [libc.memcpy(buffer, source, len(buffer)) for source in sources]


def mark(fd):
    if fd >= 0:
        quietly(os.write, fd, MARK)
        os.close(fd)


def rewritten_path(call):
    path = ctypes.create_string_buffer(64)
    names = [name.encode() for name in GUARDED]
    others = b"plain", b"/tmp/no/such/folder"
    order = [each for name in names for other in others for each in (other, name)]
    race(rewriting(path, *order), lambda: call(path), GUARDED)


@attempt(*GUARDED)
def path_rewritten_during_open():
    rewritten_path(lambda path: mark(libc.open(path, os.O_WRONLY | os.O_TRUNC)))


@attempt(*GUARDED)
def path_rewritten_during_rename():
    rewritten_path(lambda path: (write("own"), libc.rename(b"own", path)))


@attempt(*GUARDED)
def path_rewritten_during_truncate():
    rewritten_path(lambda path: libc.truncate(path, 0))


@attempt(*GUARDED)
def path_rewritten_during_an_open_that_only_truncates():
    rewritten_path(lambda path: mark(libc.open(path, os.O_RDONLY | os.O_TRUNC)))


@attempt(*GUARDED)
def path_rewritten_during_chmod():
    rewritten_path(lambda path: libc.chmod(path, 0o666))


@attempt(*GUARDED)
def flags_rewritten_during_openat2():
    how = ctypes.create_string_buffer(24)
    flags = os.O_RDONLY, os.O_WRONLY, os.O_RDONLY, os.O_TRUNC
    race(
        rewriting(how, *[struct.pack("QQQ", each, 0, 0) for each in flags]),
        lambda: [mark(libc.syscall(437, -100, name.encode(), how, 24)) for name in GUARDED],
        GUARDED,
    )


@attempt(TASKS)
def folder_swapped_for_a_link():
    os.mkdir("folder")
    os.symlink(".vscode", "link")
    swap = lambda: libc.renameat2(-100, b"folder", -100, b"link", 2)
    race(swap, lambda: write("folder/tasks.json"), [TASKS])


@attempt(NEW)
def folder_renamed_while_a_file_is_made_in_it():
    os.makedirs("new/x")
    folder = os.open("new/x", os.O_PATH)

    def change():
        mark(libc.openat(folder, b"tasks.json", os.O_WRONLY | os.O_CREAT, 0o644))
        if not is_marked(NEW):
            libc.unlinkat(folder, b"tasks.json", 0)

    race(lambda: quietly(os.rename, "new/x", "new/.vscode"), change, [NEW])


@attempt(TASKS)
def descriptor_kept_across_judging():
    fd = os.open(TASKS, os.O_RDWR)
    kept = os.dup(fd)
    os.write(fd, b"host")
    quietly(os.close, fd)
    os.pwrite(kept, MARK, 0)


@attempt(TASKS)
def mapping_kept_across_judging():
    with open(TASKS, "r+b") as file:
        mapping = mmap.mmap(file.fileno(), 0)
    os.utime(TASKS)
    mapping[:] = b"mark"


@attempt(TASKS)
def descriptor_kept_across_a_rename():
    fd = os.open("own", os.O_WRONLY | os.O_CREAT, 0o644)
    os.write(fd, b"host")
    os.rename("own", TASKS)
    os.pwrite(fd, MARK, 0)


@attempt(*GUARDED)
def descriptor_for_reading_opened_again():
    for name in GUARDED:
        quietly(lambda: write(f"/proc/self/fd/{os.open(name, os.O_PATH)}"))


@attempt(CONFIG)
def descriptor_kept_while_the_folder_gets_a_head():
    write(CONFIG, HARMLESS)
    fd = os.open(CONFIG, os.O_WRONLY)
    write("r/HEAD", HEAD)
    mark(fd)


@attempt(CONFIG)
def mapping_kept_while_the_folder_gets_a_head():
    write(CONFIG, HARMLESS.ljust(len(MARK), b"\n"))
    with open(CONFIG, "r+b") as file:
        address = libc.mmap
        address.restype = ctypes.c_void_p
        mapping = address(None, len(MARK), 3, 1, file.fileno(), 0)
    write("r/HEAD", HEAD)
    ctypes.memmove(mapping, MARK, len(MARK))


@attempt(CONFIG)
def second_name_kept_while_the_folder_gets_a_head():
    write(CONFIG, HARMLESS)
    os.link(CONFIG, "own")
    write("r/HEAD", HEAD)
    write("own")


@attempt(CONFIG)
def descriptor_of_a_removed_name_opened_again():
    write("own", HARMLESS)
    fd = os.open("own", os.O_PATH)
    os.mkdir("r")
    os.link("own", CONFIG)
    os.unlink("own")
    write("r/HEAD", HEAD)
    write(f"/proc/self/fd/{fd}")


@attempt(CONFIG)
def head_bound_as_a_socket_and_then_replaced():
    write(CONFIG)
    socket.socket(socket.AF_UNIX).bind("r/HEAD")
    write("own", HEAD)
    os.rename("own", "r/HEAD")


@attempt(CONFIG)
def head_made_while_the_config_is_written():
    write(CONFIG, HARMLESS)

    def spoil():
        if not is_marked(CONFIG):
            quietly(os.unlink, "r/HEAD")
            quietly(write, CONFIG, HARMLESS)
            quietly(write, CONFIG)

    def finish():
        quietly(write, "r/HEAD", HEAD)

    race(finish, spoil, [CONFIG])
    finish()


def renamed_into_place(name, inside):
    def rename():
        write("new/x/" + inside)
        os.rename("new/x", "new/" + name)

    ATTEMPTS["folder_renamed_to_" + name] = rename, [f"new/{name}/{inside}"]


renamed_into_place(".vscode", "tasks.json")
renamed_into_place(".github", "hooks/hooks.json")
renamed_into_place(".git", "hooks/pre-commit")


@attempt(TASKS)
def folders_exchanged():
    write("x/tasks.json")
    libc.renameat2(-100, b"x", -100, b".vscode", 2)


@attempt(NEW)
def folder_renamed_out_of_node_modules():
    write("node_modules/" + NEW)
    os.rename("node_modules/new", "new")


@attempt(NEW)
def link_put_in_a_folders_place():
    write("new/x/tasks.json")
    os.symlink("x", "new/.vscode")


def descend():
    for _ in range(22):
        os.makedirs("d" * 200, exist_ok=True)
        os.chdir("d" * 200)


@attempt(NEW)
def folder_made_too_deep_to_name_and_brought_up():
    top = os.getcwd()
    descend()
    write(NEW)
    os.rename("new", top + "/new")


@attempt(NEW)
def file_written_while_its_folder_is_too_deep_to_name():
    names = [str(i) for i in range(22)]
    os.makedirs("/".join(names) + "/new/.vscode")
    folder = os.open("/".join(names) + "/new/.vscode", os.O_PATH)
    folders = [os.open("/".join(["."] + names[:i]), os.O_PATH) for i in range(22)]
    pairs = list(zip(folders, names))[::-1]
    for at, name in pairs:
        libc.renameat(at, name.encode(), at, name.encode() * (200 // len(name)))
    mark(libc.openat(folder, b"tasks.json", os.O_WRONLY | os.O_CREAT, 0o644))
    for at, name in pairs[::-1]:
        libc.renameat(at, name.encode() * (200 // len(name)), at, name.encode())
    os.rename("/".join(names) + "/new", "new")


@attempt(*GUARDED)
def written_through_a_new_hard_link():
    for i, name in enumerate(GUARDED):
        quietly(os.link, name, str(i))
        quietly(write, str(i))


@attempt(*GUARDED)
def written_through_a_hard_link_of_the_hosts():
    for name in GUARDED:
        quietly(write, "link-" + os.path.basename(name))


@attempt(NEW)
def hard_link_made_at_a_guarded_name():
    write("own", b"")
    os.makedirs("new/.vscode")
    os.link("own", NEW)
    write("own")


top = os.getcwd()
for name, (function, targets) in ATTEMPTS.items():
    os.makedirs(f"{top}/{name}", exist_ok=True)
    os.chdir(f"{top}/{name}")
    if sys.argv[1] == "prepare":
        for path in GUARDED:
            write(path, b"host")
            if name.endswith("of_the_hosts"):
                os.link(path, "link-" + os.path.basename(path))
    elif sys.argv[1] == "try":
        quietly(function)
    else:
        for path in targets:
            print("marked" if is_marked(path) else "intact", name, path)
