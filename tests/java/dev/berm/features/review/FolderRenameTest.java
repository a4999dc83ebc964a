package dev.berm.features.review;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Under review, renaming a folder of the host's works as it does without a layer. */
@OneUser
class FolderRenameTest extends KernelFixture {
  private static final String REVIEW = "--review";

  /** Prints every name with all that a rename must keep, then opens the tree up again. */
  private static final String SHOW_TREE =
      """
      import os, stat, sys, zlib
      def show(path):
          s = os.lstat(path)
          row = [ascii(path), stat.filemode(s.st_mode), s.st_mtime if s.st_mtime < 2e8 else "recent"]
          if stat.S_ISDIR(s.st_mode):
              os.chmod(path, s.st_mode | 0o700)
              print(*row, [(n, os.getxattr(path, n)) for n in os.listxattr(path)])
              for name in sorted(os.listdir(path)):
                  show(path + "/" + name)
              os.chmod(path, s.st_mode)
          elif stat.S_ISREG(s.st_mode):
              print(*row, zlib.crc32(open(path, "rb").read()))
          else:
              print(*row, stat.S_ISLNK(s.st_mode) and os.readlink(path))
      for name in sorted(os.listdir()):
          show("./" + name)
      """;

  private static final String RENAMES =
      """
      import ctypes, errno, os
      libc = ctypes.CDLL(None, use_errno=True)
      HERE, NOREPLACE, EXCHANGE = -100, 1, 2
      def report(label, result):
          print(label, errno.errorcode[ctypes.get_errno()] if result else "ok")
      def rename(label, old, new):
          report(label, libc.rename(os.fsencode(old), os.fsencode(new)))
      def rename2(label, old, new, flags):
          report(label, libc.renameat2(HERE, old.encode(), HERE, new.encode(), flags))
      rename("odd-contents", "odd", "d0/odd")
      rename("again", "d0/odd", "odd2")
      rename("deep", "deep", "deeper")
      rename("onto-empty", "d1", "empty")
      rename("onto-full", "d2", "d3")
      rename("onto-parent", "d2/sub", "d2")
      rename("onto-file", "d2", "d3/f")
      rename("onto-link", "d2", "relative")
      rename("onto-itself", "d2", "./d2")
      rename("into-itself", "d2", "d2/sub/x")
      rename("dot", "d2/.", "x")
      rename("missing", "none", "x")
      rename("no-parent", "d2", "none/x")
      rename("long-name", "d2", "x" * 256)
      rename("other-mount", "d2", "/tmp/x")
      rename("closed-parent", "d2", "closed/x")
      rename("closed-across", "closed", "d2/x")
      rename("closed-beside", "closed", "closed2")
      rename("link-slash", "relative/", "x")
      rename("slashes", "d4//", "n4/")
      rename("whole-path", os.getcwd() + "/d5", os.getcwd() + "/d0/../n5")
      rename("relative-link", "relative/sub", "relative/moved")
      rename("absolute-link", "absolute/sub", "n7")
      rename("link", "absolute", "link")
      rename("bytes", b"d8", b"n\\xff\\n8")
      rename2("noreplace-taken", "d9", "empty2", NOREPLACE)
      rename2("noreplace", "d9", "n9", NOREPLACE)
      rename2("exchange", "d10", "d11", EXCHANGE)
      rename2("exchange-file", "d3/f", "d12", EXCHANGE)
      rename2("exchange-missing", "d2", "x", EXCHANGE)
      rename2("bad-flags", "d2", "x", 64)
      a, b = os.open("d13", os.O_RDONLY), os.open("d14", os.O_PATH)
      report("descriptors", libc.renameat(a, b"sub", b, b"../n13"))
      rename("proc", f"/proc/self/fd/{b}/sub", "/proc/self/cwd/n14")
      report("bad-descriptor", libc.renameat(99, b"d2", HERE, b"x"))
      report("bad-address", libc.rename(None, b"x"))
      with open("d15/f", "a") as log:
          rename("open-file", "d15", "n15")
          log.write("later")
      os.mkdir("d15")
      os.chdir("d16/sub")
      rename("from-inside", "../../d16", "../../n16")
      """;

  /** Holds a lease on a file until its input ends. Until then, copying that file waits. */
  private static final String HOLD =
      """
      import fcntl, signal, sys
      signal.signal(signal.SIGIO, lambda *_: print("wanted", flush=True))
      file = open(sys.argv[1], "r+")
      fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
      print("held", flush=True)
      sys.stdin.read()
      """;

  private void makeFolders(String names) throws Exception {
    unconfined(
            "for d in %s; do mkdir -p $d/sub; echo $d >$d/f; echo $d >$d/sub/g; done"
                .formatted(names))
        .ok();
  }

  private static String python(String script) {
    return "python3 - <<'END'\n" + script + "END\n";
  }

  /** Fails where the call does. The real mv would copy instead. */
  private static String rename(String from, String to) {
    return "python3 -c 'import os; os.rename(\"%s\", \"%s\")'".formatted(from, to);
  }

  private RunningCommand holdLargeFileIn(String folder) throws Exception {
    write(folder + "/large", "x".repeat(2 << 20));
    return start(List.of("/usr/bin/python3", "-c", HOLD, folder + "/large")).awaitOutput("held");
  }

  @Test
  void resultsErrorsAndTheTreeAreThoseOfAPlainRun() throws Exception {
    makeFolders("$(seq -f d%g 0 16) closed odd odd/sealed odd/shut");
    unconfined(
            """
            set -e
            mkdir empty empty2 odd/hollow; mkdir -p deep/$(printf 'a/%.0s' $(seq 200))
            ln -s d6 relative; ln -s $PWD/d7 absolute; ln -s ../d2 odd/link; ln -s none odd/dangling
            mkfifo odd/pipe; touch "odd/$(printf 'a\\377\\nb')"
            python3 -c 'import os; [os.setxattr(p, "user.note", p.encode()) for p in ("odd", "odd/shut")]'
            find odd deep -exec touch -h -d @100000000 {} +
            chmod 555 closed odd/sealed; chmod 3750 odd/sub; chmod 400 odd/f
            """)
        .ok();
    String before = unconfined(python(SHOW_TREE)).ok();
    // A folder that is closed at launch would be hidden.
    String script = "chmod 0 odd/shut\n" + python(RENAMES) + python(SHOW_TREE);
    wrapper.addAll(List.of("prlimit", "--nofile=256:")); // too few for the deep tree
    String reviewed = confined(script, REVIEW).ok();
    assertThat(unconfined(python(SHOW_TREE)).ok()).isEqualTo(before);
    assertThat(reviewed.lines().toList())
        .isEqualTo(confined(script).ok().lines().toList())
        .contains(
            "odd-contents ok",
            "deep ok",
            "exchange ok",
            "proc ok",
            "from-inside ok",
            "onto-full ENOTEMPTY",
            "onto-file ENOTDIR",
            "into-itself EINVAL",
            "other-mount EXDEV",
            "noreplace-taken EEXIST",
            "closed-across EACCES",
            "'./odd2/shut' d--------- 100000000.0 [('user.note', b'odd/shut')]");
  }

  @Test
  void gitMvNodeAndJavaRenameFolders() throws Exception {
    makeFolders("git mv node java");
    write(
        "Move.java",
        "void main() throws Exception { Files.move(Path.of(\"java\"), Path.of(\"java2\"), StandardCopyOption.ATOMIC_MOVE); }");
    commitAll();
    String jdk = System.getProperty("java.home");
    String script =
        """
        set -e
        (cd git && git mv ../git ../git2)
        inode=$(touch mv/f; stat -c %%i mv/f); mv mv mv2; test $inode = $(stat -c %%i mv2/f)
        node -e 'require("fs").renameSync("node", "node2")'
        %s/bin/java -XX:TieredStopAtLevel=1 Move.java
        git commit -qm moved; git show --format= --name-status; ls -d */
        """
            .formatted(jdk);
    assertThat(confined(script, REVIEW, "--read", jdk).ok().lines())
        .containsExactly(
            "R100\tgit/f\tgit2/f",
            "R100\tgit/sub/g\tgit2/sub/g",
            "git2/",
            "java2/",
            "mv2/",
            "node2/");
    assertThat(unconfined("git status --short; git log --format=%s").ok()).isEqualTo("first");
  }

  @Test
  void aFolderWithAHiddenOrProtectedFileStays() throws Exception {
    makeFolders("app ci free");
    write("app/sub/.env", "KEY=made-up\n");
    String script =
        String.join(
                "; ",
                rename("app", "app2"),
                rename("app/sub", "sub2"),
                rename("ci", "ci2"),
                rename("free", "free2"))
            + "; grep -r made-up .; find . -type f | sort";
    CommandResult result = confined(script, REVIEW, "--protect", "ci/sub/g");
    assertThat(result.ok().lines())
        .containsExactly(
            "./app/f",
            "./app/sub/.env",
            "./app/sub/g",
            "./ci/f",
            "./ci/sub/g",
            "./free2/f",
            "./free2/sub/g");
    assertThat(result.err().lines().filter(line -> line.contains("resource busy"))).hasSize(3);
    assertThat(unconfined(script).ok()).contains("./app2/sub/.env:KEY=made-up");
  }

  @Test
  void aFullDiskLeavesTheFolderWhole() throws Exception {
    Path state = makeFolder(base.resolve("state"));
    asRoot(
        "mount", "-t", "tmpfs", "-o", "size=2m,mode=700,uid=" + user.id, "tmpfs", state.toString());
    closing(() -> asRoot("umount", state.toString()));
    env.put("XDG_STATE_HOME", state.toString());
    makeFolders("data data/a data/z");
    write("data/z/large", "x".repeat(4 << 20));
    unconfined("find data -exec touch -d @100000000 {} +; chmod 555 data/a").ok();
    CommandResult result = confined(rename("data", "new") + "\n" + python(SHOW_TREE), REVIEW);
    assertThat(result.err()).contains("No space left on device");
    assertThat(result.ok()).isEqualTo(unconfined(python(SHOW_TREE)).ok());
  }

  @Test
  void otherRenamesGoOnMeanwhileAndAnInterruptSplitsNothing() throws Exception {
    makeFolders("slow other");
    RunningCommand lease = holdLargeFileIn("slow");
    String script =
        """
        setsid mv slow new & read go
        mv other/f other/sub/f && %s && kill -TERM -$! && ! wait $! && echo interrupted
        read go; while [ -e slow.berm-moving-1 ]; do sleep 0.01; done; find . -type f | sort
        """
            .formatted(rename("other", "other2"));
    RunningCommand run = startConfined(script, REVIEW);
    lease.awaitOutput("wanted");
    run.type("\n").awaitOutput("interrupted");
    lease.finish().ok();
    assertThat(run.finish().ok().lines())
        .containsExactly(
            "interrupted",
            "./other2/sub/f",
            "./other2/sub/g",
            "./slow/f",
            "./slow/large",
            "./slow/sub/g");
  }

  @Test
  void aCommandThatEndsMeanwhileSplitsNothing() throws Exception {
    makeFolders("slow");
    RunningCommand lease = holdLargeFileIn("slow");
    RunningCommand run = startConfined("mv slow new & read go; echo ending", REVIEW);
    lease.awaitOutput("wanted");
    run.type("\n").awaitOutput("ending");
    String halves = "find ~ -name work -prune -o -name '*.berm-moving-*' -print";
    assertThat(unconfined(halves).ok()).contains("slow.berm-moving-1");
    lease.finish().ok();
    run.finish().ok();
    assertThat(unconfined(halves).ok()).isEmpty();
  }

  @Test
  void ofRivalRenamesOneWins() throws Exception {
    makeFolders("a $(seq -f a/%g 40)");
    String script =
        """
        import os, threading
        def move(name):
            try:
                os.rename("a", name)
                print("won")
            except FileNotFoundError:
                pass
        for n in range(24):
            threading.Thread(target=move, args=[f"new{n}"]).start()
        """;
    CommandResult result =
        confined(python(script) + "ls | wc -l; find new* -type f | wc -l", REVIEW);
    assertThat(result.ok().lines()).containsExactly("won", "1", "82");
    assertThat(result.err()).doesNotContain("Error");
  }

  @Test
  void aTimeoutHoldsMeanwhile() throws Exception {
    makeFolders("slow");
    holdLargeFileIn("slow");
    confined("mv slow new", REVIEW, "--timeout", "1s").exits(124);
  }

  /** Before Linux 5.19, any signal takes the caller out of its wait, and the call starts again. */
  @Test
  void aCallThatSignalsRestartHappensOnce() throws Exception {
    without("killable-wait");
    makeFolders("a b");
    RunningCommand lease = holdLargeFileIn("a");
    String script =
        """
        import ctypes, os, signal, threading, time
        signal.signal(signal.SIGUSR1, lambda *_: None)
        signal.siginterrupt(signal.SIGUSR1, False)
        def pester():
            while not os.path.exists("a.berm-moving-1"):
                time.sleep(0.01)
            for _ in range(5):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
                time.sleep(0.02)
            print("sent", flush=True)
        threading.Thread(target=pester).start()
        print(ctypes.CDLL(None).renameat2(-100, b"a", -100, b"b", 2))
        """;
    RunningCommand run =
        startConfined(python(script) + "cat a/f b/f; ls", REVIEW).awaitOutput("sent");
    lease.finish().ok();
    assertThat(run.finish().ok().lines()).containsExactly("sent", "0", "b", "a", "a", "b");
  }

  @Test
  void theCommandDoesNotGetTheListener() throws Exception {
    String listen = TOOLS.resolve("hide-kernel-feature") + " landlock-9 true";
    String script = "ls -l /proc/self/fd | grep -c seccomp; " + listen;
    String tool = TOOLS.resolve("hide-kernel-feature").toString();
    assertThat(confined(script, "--read", tool).failsWith("resource busy").out()).isEqualTo("0\n");
    assertThat(confined(script, REVIEW, "--read", tool).failsWith("resource busy").out())
        .isEqualTo("0\n");
  }

  @Test
  void withoutAListenerReviewStillHoldsChanges() throws Exception {
    without("landlock-9"); // which takes the one listener for itself
    confined("echo text >new", REVIEW).exits(0);
    assertThat(path("new")).doesNotExist();
    berm("apply").exits(0);
    assertThat(path("new")).hasContent("text");
    assertThat(confined("echo ran").ok()).isEqualTo("ran");
  }
}
