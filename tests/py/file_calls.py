"""File calls that random ones do not reach. Prints what each case finds, in the current folder."""

import ctypes
import errno
import fcntl
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading

CASES = []
case = CASES.append
libc = ctypes.CDLL(None, use_errno=True)


def outcome(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except OSError as error:
        return errno.errorcode[error.errno]


def write(path, text="text"):
    with open(path, "w") as file:
        return file.write(text)


def read(path):
    with open(path) as file:
        return file.read()


def together(*jobs):
    results = {}
    threads = [
        threading.Thread(target=lambda i=i, job=job: results.update({i: job()}))
        for i, job in enumerate(jobs)
    ]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    return sorted(results.items())


@case
def a_name_that_comes_and_goes():
    def create(flags):
        return {outcome(lambda: os.close(os.open("f", flags | os.O_CREAT))) for _ in range(400)}

    def remove():
        return {outcome(os.unlink, "f") for _ in range(800)} - {None, "ENOENT"}

    return together(lambda: create(os.O_WRONLY | os.O_TRUNC), lambda: create(os.O_RDONLY), remove)


@case
def one_thread_wins_each_name():
    def claim():
        return sum(outcome(os.mkdir, str(name)) is None for name in range(200))

    return sum(count for _, count in together(claim, claim, claim))


@case
def each_process_has_its_own_umask():
    script = "umask $1; for i in $(seq 40); do : >$1-$i; done"
    jobs = [subprocess.Popen(["sh", "-c", script, "", mask]) for mask in ("022", "077")]
    [job.wait() for job in jobs]
    return sorted({(name[:3], os.stat(name).st_mode) for name in os.listdir()})


@case
def a_program_runs_as_soon_as_it_is_written():
    content = open("/bin/true", "rb").read()
    for i in range(40):
        fd = os.open(str(i // 2), os.O_WRONLY | os.O_CREAT, 0o755 if i % 4 else 0o644)
        os.write(fd, content)
        os.fchmod(fd, 0o755)
        os.close(fd)
        os.waitpid(os.posix_spawn(str(i // 2), ["true"], {}), 0)
    shutil.copy("/bin/cat", "cat")
    with subprocess.Popen(["./cat"], stdin=subprocess.PIPE):
        return outcome(write, "cat"), outcome(os.truncate, "cat", 0)


@case
def no_descriptor_is_left():
    write("old")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    results = outcome(write, "new"), outcome(write, "old", "")
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    return results, os.listdir(), read("old")


@case
def a_fifo_waits_for_its_reader():
    os.mkfifo("fifo")
    alone = outcome(os.open, "fifo", os.O_WRONLY | os.O_NONBLOCK)
    return alone, together(lambda: write("fifo"), lambda: (write("other"), read("fifo")))


@case
def a_signal_ends_the_wait_for_a_reader():
    os.mkfifo("fifo")
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    result = libc.open(b"fifo", os.O_WRONLY), ctypes.get_errno()
    signal.setitimer(signal.ITIMER_REAL, 0)
    done.set()
    return result


@case
def calls_go_on_while_one_waits_for_a_lease():
    results = []
    for slow in (lambda: write("leased"), lambda: os.truncate("leased", 0)):
        write("leased")
        with open("leased") as held:
            fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)
            while outcome(fcntl.fcntl, held, fcntl.F_SETLEASE, fcntl.F_RDLCK) == "EAGAIN":
                pass
            waiting = threading.Thread(target=slow)
            waiting.start()
            while fcntl.fcntl(held, fcntl.F_GETLEASE) != fcntl.F_UNLCK:
                pass
            write("a"), os.rename("a", "b")
            results.append(waiting.is_alive())
        waiting.join()
        results.append(read("leased"))
    return results


@case
def a_socket_has_its_name():
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind("socket")
        server.listen()
        os.chmod("socket", 0o600)
        os.rename("socket", "moved")
        client.connect("moved")
        return server.getsockname(), outcome(write, "moved"), os.unlink("moved")


@case
def a_stream_is_opened_again():
    with open("log", "w") as log:
        subprocess.run("echo a >/dev/stdout; echo b >>/proc/self/fd/1", shell=True, stdout=log)
    return read("log"), subprocess.check_output("echo c >/dev/stdout", shell=True)


@case
def an_unnamed_file_gets_a_name():
    fd = os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o600)
    os.write(fd, b"text")
    os.link(f"/proc/self/fd/{fd}", "named", src_dir_fd=fd, follow_symlinks=True)
    os.fchmod(fd, 0o640)
    os.close(fd)
    return read("named"), os.stat("named").st_mode


@case
def a_chain_of_links_has_a_limit():
    for i in range(41):
        os.symlink(str(i + 1), str(i))
    return outcome(write, "0"), outcome(write, "1"), read("41"), outcome(os.mkdir, "0/d")


@case
def folders_go_deeper_than_any_path():
    for _ in range(24):
        os.mkdir("d" * 200)
        os.chdir("d" * 200)
    write("a"), os.rename("a", "b"), os.symlink("b", "c"), os.rename("c", "d"), os.link("b", "e")
    write("d", "new"), os.chmod("d", 0o600), os.mkdir("f"), os.rmdir("f"), os.unlink("b")
    return sorted(os.listdir()), read("e"), os.stat("e").st_mode


@case
def a_shells_jobs_fail_no_redirection():
    script = "for i in $(seq 150); do : >job$i & echo $i >>log || exit; done; wait; ls | wc -l"
    return subprocess.check_output(["dash", "-c", script]), len(read("log"))


top = os.getcwd()
for each in CASES:
    os.chdir(top)
    os.mkdir(each.__name__)
    os.chdir(each.__name__)
    print(each.__name__, outcome(each))
    sys.stdout.flush()
