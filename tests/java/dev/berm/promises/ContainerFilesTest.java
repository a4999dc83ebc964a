package dev.berm.promises;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.EngineFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.Shell;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

/** A container has the command's view of files, through berm-fuse. */
@OneUser
class ContainerFilesTest extends EngineFixture {
  private static final String SEED = System.getProperty("berm.seed", "1");

  /** A container with this machine's programs, and the project as its folder. */
  private static final String RUN =
      "podman run -q --network none --security-opt seccomp=unconfined -v /usr:/usr -v /lib:/lib"
          + " -v /lib64:/lib64 -e PATH=/usr/bin:/bin -v $PWD:$PWD -w $PWD ";

  private Shell shell;

  /** Starts a sandbox, and in it the container "box", with the engine's root at /host. */
  private void launch(String containerOptions, String... options) throws Exception {
    shell = new Shell(this, withEngine(options));
    String box = RUN + "-d --name box -v /:/host " + containerOptions + " " + TINY + " sleep 600";
    assertThat(shell.execute(box + " >/dev/null && echo started")).isEqualTo("started");
  }

  private String inBox(String script) throws Exception {
    return shell.execute("podman exec box dash -c '" + script + "' </dev/null");
  }

  /** Returns what Berm said. */
  private String end() throws Exception {
    return shell.running().type("exit 0\n").finish().exits(0).err();
  }

  /** The server changes a file by descriptor, which the gate refuses beyond PATH_MAX. */
  private List<String> results(String file) throws Exception {
    return read(file).lines().filter(line -> !line.startsWith("folders_go_deeper")).toList();
  }

  @Test
  void fileCallsDoWhatTheCommandsDo() throws Exception {
    write("cases.py", Files.readString(Path.of("tests/fixtures/py/file_calls.py")));
    Files.copy(TOOLS.resolve("random-calls"), path("random-calls"));
    write(
        "calls",
        "#!/bin/sh\nmkdir $1 && cd $1 && WITHOUT_OWNERS=1 ../random-calls %s %d && python3 ../cases.py"
            .formatted(SEED, FULL ? 200 : 30));
    confined(
            "./calls direct >direct.txt && "
                + RUN
                + "--user 1234 "
                + TINY
                + " ./calls fuse >fuse.txt",
            withEngine())
        .ok();
    List<String> direct = results("direct.txt");
    List<String> served = results("fuse.txt");
    assertThat(direct).hasSizeGreaterThan(3000);
    for (int i = 0; i < Math.min(direct.size(), served.size()); i++) {
      // The kernel finds some faults before it asks the server, which checks the permissions.
      String line = served.get(i);
      String shown =
          direct.get(i).endsWith("EACCES") ? line.replaceAll("E[A-Z]+$", "EACCES") : line;
      assertThat(shown).as("line %d, with seed %s", i + 1, SEED).isEqualTo(direct.get(i));
    }
    assertThat(served).hasSameSizeAs(direct);
  }

  @Test
  void aContainerReachesOnlyTheCommandsFiles() throws Exception {
    write(".env", "KEY=from-launch\n");
    write("~/.ssh/id_ed25519", "own-key\n");
    write("~/data/table", "granted-later\n");
    write("~/notes/todo", "readable\n");
    write("sub/plain", "ordinary\n");
    Files.createSymbolicLink(path("link"), path("~/.ssh/id_ed25519"));
    String reads = "cat .env link /host%1$s/.ssh/id_ed25519 /host%1$s/data/table".formatted(home);
    String writes = "echo changed >/host" + home + "/notes/todo";
    asRoot("chmod", "666", path("~/notes/todo").toString());
    String control = "podman run -q --network none -v /:/host -v $PWD:$PWD -w $PWD " + TINY;
    assertThat(bare(control + " sh -c '" + reads + "; " + writes + "'").out())
        .contains("from-launch", "own-key", "granted-later");
    assertThat(read("~/notes/todo")).isEqualTo("changed\n");
    write("~/notes/todo", "readable\n");

    launch("--privileged", "--read", "~/notes");
    assertThat(inBox(reads)).doesNotContain("from-launch", "own-key", "granted-later");
    assertThat(inBox(writes + "; cat /host" + home + "/notes/todo"))
        .contains("Read-only file system", "readable");
    // Not being recursive, this mount shows what the server has beneath /proc, /dev and /sys.
    String flat = "mkdir /flat && /bin/mount -o bind /host /flat && cd /flat";
    assertThat(inBox(flat + " && ls -d usr && find proc dev sys && cat proc/self/maps"))
        .isEqualTo("usr\nproc\ndev\nsys\ncat: proc/self/maps: No such file or directory");

    // The container keeps the file open, so the kernel still has its pages.
    berm("allow", "--read", "~/data").exits(0);
    String holds = "exec 3</host%s/data/table; cat <&3 >seen; sleep 600".formatted(home);
    shell.execute("podman exec -d box dash -c '" + holds + "'");
    RunningCommand.until(
        "the container has read it", () -> Files.exists(path("seen")) && !read("seen").isEmpty());
    assertThat(inBox(reads)).contains("granted-later");
    berm("deny", "--read", "~/data").exits(0);
    assertThat(inBox(reads)).doesNotContain("granted-later");

    Files.move(write("saved", "KEY=saved-later\n"), path(".env"), ATOMIC_MOVE);
    write("sub/.env", "KEY=made-later\n");
    String later = "cat .env sub/.env sub/plain";
    RunningCommand.until("both are masked", () -> !shell.execute(later).contains("-later"));
    assertThat(inBox(later)).contains("ordinary").doesNotContain("-later");
    end();
    assertThat(read("~/notes/todo")).isEqualTo("readable\n");
  }

  private static final String PROTECTED_WRITES =
      """
      #!/usr/bin/dash
      cd $1
      try() { dash -c "$1" >/dev/null 2>&1; echo "$1: $?"; }
      try 'echo new >.envrc'
      try 'echo changed >>.vscode/tasks.json; grep changed .vscode/tasks.json'
      try 'echo new >plain; mv plain .mcp.json'
      try 'sed -i s/own/changed/ .husky/pre-commit'
      try 'cp ../writes .husky/pre-push; cp ../writes .husky/pre-push'
      try 'git config core.fsmonitor evil'
      try 'git config user.name Other'
      try 'echo /elsewhere >.git/commondir'
      export GIT_CONFIG_NOSYSTEM=1 EMAIL=a@example.test # so no clean filter covers the mask
      try 'git commit -q --allow-empty -m ordinary'
      try 'git commit -qam mask-of-hidden-file'
      """;

  @Test
  void protectedFilesAreHeldOrRefusedAsTheCommandsAre() throws Exception {
    for (String side : List.of("direct", "served")) {
      write(side + "/.vscode/tasks.json", "own\n");
      write(side + "/.husky/pre-commit", "own\n");
      write(side + "/.env", "KEY=made-up\n");
      folder = path(side);
      commitAll();
    }
    folder = project;
    write("writes", PROTECTED_WRITES);
    launch("");
    String direct = shell.execute("./writes direct");
    assertThat(inBox("./writes served")).isEqualTo(direct);
    assertThat(end()).contains("served/.envrc is held");

    String state =
        "cd %s; find . -path ./.git -prune -o -type f -print | sort | xargs tail; ls .git; cat .git/config; cut -f2 .git/logs/HEAD";
    String before = unconfined(state.formatted("served")).ok();
    assertThat(before)
        .isEqualTo(unconfined(state.formatted("direct")).ok())
        .contains("Other", "ordinary")
        .doesNotContain("changed", ".envrc", ".mcp.json", "evil", "commondir", "pre-push", "mask");
    berm("apply", "--protected").exits(0);
    assertThat(unconfined(state.formatted("served")).ok())
        .isEqualTo(unconfined(state.formatted("direct")).ok())
        .contains("changed", ".envrc", ".mcp.json", "pre-push");
  }

  @Test
  void anyUserWorksInTheProjectAndUndoTakesItBack() throws Exception {
    write("kept", "committed\n");
    write("old/removed", "committed\n");
    commitAll();
    write("kept", "unsaved work\n");
    launch("--user 1234:1234");
    String work =
        "echo new >kept && rm -r old && mkdir made && echo new >made/file && git add -A"
            + " && git -c user.name=A -c user.email=a@example.test commit -qm from-a-container"
            + " && git status --short && stat -c %u:%g made/file";
    assertThat(inBox(work)).isEqualTo("1234:1234");
    assertThat(shell.execute("podman exec -u 0 box chown -R 77:77 . && echo done"))
        .isEqualTo("done");
    String database =
        "mkdir data && podman run -q -d --name db --network none -e POSTGRES_PASSWORD=x"
            + " -v $PWD/data:/var/lib/postgresql/data "
            + POSTGRES
            + " >/dev/null"
            + " && until podman exec db pg_isready -qh localhost; do podman top db >/dev/null || break; sleep 0.2; done;"
            + " podman exec db psql -U postgres -qtAc 'create table t as select 7; table t' || podman logs db";
    assertThat(shell.execute(database)).isEqualTo("7");
    end();

    assertThat(unconfined("git fsck && git log -1 --format=%s").ok()).isEqualTo("from-a-container");
    assertThat(unconfined("find . ! -uid $(id -u) -o ! -gid $(id -g)").ok()).isEmpty();
    berm("undo").exits(0);
    assertThat(read("kept") + read("old/removed")).isEqualTo("unsaved work\ncommitted\n");
    assertThat(path("made")).doesNotExist();
    assertThat(path("data")).doesNotExist();
  }

  /** Both sides keep the database open, and share its WAL index through mmap. */
  private static final String TAKING_TURNS =
      """
      import os, sqlite3, sys, time
      def wait(turn):
          while turn > 0 and not os.path.exists(f"turn-{turn}"):
              time.sleep(0.01)
      database = sqlite3.connect("database", isolation_level=None)
      for turn in range(int(sys.argv[1]), 8, 2):
          wait(turn)
          database.executescript("pragma journal_mode = wal; create table if not exists t (n)")
          database.execute("insert into t values (0)")
          print(database.execute("select count(*) from t").fetchall()[0][0], end=" ")
          open(f"turn-{turn + 1}", "w").close()
      wait(8)
      """;

  /** A reader begins during a write. That is safe only if both have the same pages. */
  private static final String OVERLAPPING =
      """
      import os, sqlite3, sys, time
      def tell(name):
          open(name, "w").close()
      def wait(name):
          while not os.path.exists(name):
              time.sleep(0.01)
      if sys.argv[1] == "writer":
          wait("open")  # the first to open rebuilds the WAL index, and a second would get SQLITE_BUSY
      database = sqlite3.connect("database", isolation_level=None, timeout=0)
      database.execute("select count(*) from t").fetchall()
      if sys.argv[1] == "reader":
          tell("open")
          wait("writing")
          database.execute("begin")
          before = database.execute("select count(*) from t").fetchall()
          tell("reading")
          wait("written")
          database.execute("pragma shrink_memory")
          print(database.execute("select count(*) from t").fetchall() == before)
      else:
          database.executescript("insert into t values (1); begin; insert into t values (2)")
          tell("writing")
          for _ in range(int(sys.argv[2])):
              time.sleep(0 if os.path.exists("reading") else 0.01)
          overlapped = os.path.exists("reading")
          database.execute("commit")
          print("overlapped" if overlapped else "alone")
          tell("written")
      """;

  @Test
  void changesAndLocksCrossAtOnceAndReviewHoldsWrites() throws Exception {
    write("edited", "one\n");
    write("single", "one\n");
    write("swapped/file", "one\n");
    write("locked", "");
    launch("-v $PWD/single:/single");
    String reads = "cat edited /single swapped/file added 2>/dev/null";
    assertThat(inBox(reads)).isEqualTo("one\none\none");
    var modified = Files.getLastModifiedTime(path("edited"));
    Files.setLastModifiedTime(write("edited", "two\n"), modified);
    Files.move(write("saved", "two\n"), path("single"), ATOMIC_MOVE);
    Files.move(path("swapped"), path("aside"));
    write("swapped/file", "two\n");
    write("added", "two\n");
    assertThat(inBox(reads)).isEqualTo("two\ntwo\ntwo\ntwo");

    String lock =
        "python3 -c \"import fcntl, sys; fcntl.lockf(open(sys.argv[1], sys.argv[2]), 6)\" locked a && echo got";
    try (FileChannel file = FileChannel.open(path("locked"), StandardOpenOption.WRITE)) {
      file.lock();
      assertThat(inBox(lock)).contains("BlockingIOError");
    }
    assertThat(inBox(lock)).isEqualTo("got");

    write("turns.py", TAKING_TURNS);
    Callable<String> served = shell.start("podman exec box python3 turns.py 1");
    assertThat(shell.execute("python3 turns.py 0")).isEqualTo("1 3 5 7");
    assertThat(served.call()).isEqualTo("2 4 6 8");

    write("overlap.py", OVERLAPPING);
    served = shell.start("podman exec box python3 overlap.py writer 50");
    assertThat(shell.execute("python3 overlap.py reader")).isEqualTo("True");
    assertThat(served.call()).isEqualTo("alone");
    assertThat(
            inBox(
                "rm open writing reading written; python3 overlap.py reader >/dev/null &"
                    + " python3 overlap.py writer 2000; wait"))
        .isEqualTo("overlapped");
    end();

    confined(
            RUN + TINY + " sh -c 'echo three >edited' && grep three edited", withEngine("--review"))
        .ok();
    assertThat(read("edited")).isEqualTo("two\n");
    berm("apply").exits(0);
    assertThat(read("edited")).isEqualTo("three\n");
  }
}
