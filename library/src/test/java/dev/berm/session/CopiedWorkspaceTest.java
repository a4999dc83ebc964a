package dev.berm.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.audit.AuditLog;
import dev.berm.audit.Redactor;
import dev.berm.backend.Backend;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Remote;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.WorkspaceSender;
import dev.berm.backend.guest.GuestMounts;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ScmRights;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.remote.UnfetchedRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The remote is a folder with the real berm-guest, in which a shell stands for the sandbox. */
class CopiedWorkspaceTest {
  private static final String FIRST = "20260101-000001-000-test";

  private final List<String> said = new ArrayList<>();
  private FilePath base;
  private HostEnvironment host;
  private Project project;
  private int runs;
  private boolean kept;

  private static final class CopyingBackend implements Backend {
    @Override
    public String name() {
      return "test";
    }

    @Override
    public Capabilities capabilities(HostEnvironment host, FilePath project) {
      return new Capabilities(WriteControl.OVERLAY, List.of(), false, false, false);
    }

    @Override
    public SandboxHandle build(SandboxSpec spec) {
      throw new AssertionError("these tests start no sandbox");
    }
  }

  private final class Folder implements Remote {
    /** A shell's words before and after berm-guest, to break it. */
    String before = "";

    String after = "";

    @Override
    public String name() {
      return "the remote";
    }

    @Override
    public Map<String, String> address() {
      return Map.of("target", "folder");
    }

    @Override
    public Fd start(String... arguments) throws IOException {
      String guest = host.program().getFirst().child("berm-guest").toString();
      String script = "cd " + base + "/remote; " + before + " \"$0\" \"$@\" " + after;
      List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", script, guest));
      command.addAll(List.of(arguments));
      Fd.Pair ends = ScmRights.socketPair();
      try (Fd end = ends.second()) {
        ChildProcess child = ChildProcess.start(command, List.of(end, end, Fd.standard(2)));
        Thread.ofPlatform().daemon().start(child::await);
      }
      return ends.first();
    }

    @Override
    public boolean lasts() {
      return true;
    }

    @Override
    public void close(boolean keep) {
      kept = keep;
    }
  }

  private final class Run implements AutoCloseable {
    final String name = "20260101-00000" + ++runs + "-000-test";
    final Folder remote = new Folder();
    final ResolvedPolicy resolved;
    final WorkspaceSession workspace;
    FilePath root = FilePath.ROOT;

    Run(String policy, Optional<String> continued) throws IOException {
      Files.writeString(base.child("policy.toml").nio(), policy);
      RunRequest request =
          new RunRequest(
              Optional.empty(),
              Optional.empty(),
              List.of(base + "/policy.toml"),
              List.of(),
              Optional.empty(),
              false,
              List.of(),
              Optional.empty());
      resolved =
          ResolvedPolicy.of(
              host, project, request.loadSettings(host, project), new CopyingBackend());
      resolved.policy().files().prepareForRun();
      workspace = new WorkspaceSession(resolved, name, continued);
      workspace.overlayHome(List.of());
    }

    Run send() {
      WorkspaceSender sender = workspace.sender(resolved.openSecrets(), said::add);
      SandboxSpec spec =
          Backends.spec(
              resolved,
              List.of(),
              resolved.plan(),
              List.of(),
              sender,
              List.of(),
              new EnforcementReport(),
              _ -> {});
      Plan plan = GuestMounts.of(spec, spec.plan(), false, Set.of());
      root = base.child("remote").resolve(sender.send(remote, plan));
      workspace.begin(plan, List.of(), said::add);
      return this;
    }

    String inside(String script) throws Exception {
      return shell(project.root().moved(FilePath.ROOT, root), script);
    }

    void end() {
      try (AuditLog log = AuditLog.create(host, new Redactor(text -> text, Map.of()))) {
        workspace.end(log, said::add);
      }
    }

    @Override
    public void close() {
      workspace.close();
    }
  }

  @BeforeEach
  void makeProject(@TempDir Path folder) throws Exception {
    base = FilePath.of(folder.toRealPath());
    shell(base, "mkdir -p remote home/project");
    host =
        HostEnvironment.of(
            Map.of("HOME", base + "/home", "PATH", base + "/home/tool/bin:/usr/bin:/bin"),
            base.resolve("home/project"),
            HostEnvironment.current().program());
    project = Project.at(host, host.folder());
  }

  private static String shell(FilePath folder, String script) throws Exception {
    ProcessBuilder builder = new ProcessBuilder("/bin/sh", "-ec", script).redirectErrorStream(true);
    builder.environment().clear();
    builder.environment().put("PATH", "/usr/bin:/bin");
    for (String role : List.of("AUTHOR", "COMMITTER")) {
      builder.environment().put("GIT_" + role + "_NAME", "Test");
      builder.environment().put("GIT_" + role + "_EMAIL", "test@example.test");
    }
    Process process = builder.directory(folder.nio().toFile()).start();
    String output = OsText.decode(process.getInputStream().readAllBytes()).strip();
    assertThat(process.waitFor()).as("%s: %s", script, output).isZero();
    return output;
  }

  private String here(String script) throws Exception {
    return shell(project.root(), script);
  }

  private Run start(String policy) throws IOException {
    return new Run(policy, Optional.empty()).send();
  }

  private List<String> held(String run) {
    try (ChangeStore store = ChangeStore.open(project, run)) {
      return store.compare().changeSet().changes().stream()
          .map(change ->
              change.path().relativeTo(project.root()) + (change.conflict() ? " conflicts" : ""))
          .toList();
    }
  }

  private void fetch(String run) {
    try (ChangeStore store = ChangeStore.open(project, run)) {
      UnfetchedRun.of(project, run).orElseThrow().fetch(new Folder(), store, List.of(), said::add);
    }
  }

  @Test
  void everyKindOfChangeLandsAsItWouldHaveInPlace() throws Exception {
    here(
        """
        mkdir -p gone/deep to-file locked; echo a >gone/deep/a; echo b >to-file/b; echo c >to-folder
        echo d >edit; echo e >mode; ln -s edit link; echo f >locked/f; chmod 555 locked
        head -c 200000 /dev/urandom >large; echo g >"$(printf 'odd\\n\\377')"; cp -a . ../control
        """);
    String work =
        """
        rm -r gone to-file to-folder link; echo now >to-file; mkdir to-folder empty; echo in >to-folder/in
        echo more >>edit; chmod 751 mode; ln -s /nowhere link; echo tail >>large; : >nothing
        chmod 755 locked; mv odd* locked; chmod 555 locked; ln edit twin
        """;
    String state = "find . -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort";
    try (Run run = start("")) {
      assertThat(run.inside(state)).isEqualTo(here(state));
      run.inside(work + "echo note >../note");
      run.end();
    }
    assertThat(here(state)).isEqualTo(here("cd ../control; " + work + state));
    assertThat(project.privateHome().child("note").nio()).hasContent("note");
    assertThat(host.home().child("note").nio()).doesNotExist();
    assertThat(kept).isFalse();
  }

  @Test
  void whatIsHiddenOrReadOnlyIsNeitherSentNorChanged() throws Exception {
    here(
        """
        git init -q; git remote add origin https://me:made-up-1@example.test/app
        mkdir keys vault ../data ../.ssh; echo TOKEN=made-up-2 >.env; echo made-up-3 >keys/a.pem
        echo plain >keys/plain; echo made-up-4 >vault/v; echo data >../data/file
        echo made-up-5 >../.ssh/id; echo made-up-6 >../notes; ln -s ../notes link
        """);
    try (Run run =
        new Run("[files]\nhide = ['*.pem', 'vault']\nread = ['~/data']", Optional.empty())) {
      here("echo made-up-7 >late.pem");
      run.send();
      assertThat(run.inside("cat ../data/file keys/plain")).isEqualTo("data\nplain");
      assertThat(shell(base, "chmod -R u+rwX remote; grep -rl made-up remote || true")).isEmpty();
      run.inside(
          """
          echo planted | tee .env late.pem vault/v ../data/file ../data/new .git/hooks/post-merge
          rm -r keys; echo file >keys; mkfifo pipe; echo x >setuid; chmod 6755 setuid
          """);
      run.end();
    }
    assertThat(held(FIRST)).containsExactly(".git/hooks/post-merge");
    assertThat(here("grep -rl planted . ../data || true")).isEmpty();
    assertThat(here("ls keys; cat keys.berm-conflict-1; stat -c %a setuid; test ! -e pipe"))
        .isEqualTo("a.pem\nfile\n755");
    assertThat(here("git remote get-url origin")).contains("made-up-1");
    assertThat(said).contains(path(".env") + " is not fetched: the sandbox may not change it");
  }

  @Test
  void aGrantInsideAToolsFolderIsSentWithoutWhatIsHiddenInIt() throws Exception {
    shell(
        host.home(),
        "mkdir -p tool/bin/data; cd tool/bin; touch program data/file; echo made-up >data/private");

    String policy = "[files]\nread = ['~/tool/bin/data']\nhide = ['~/tool/bin/data/private']";
    try (Run run = start(policy)) {
      assertThat(
              run.resolved.policy().files().rules().mayRead(path("../tool/bin/program")).allowed())
          .isTrue();
      assertThat(run.inside("cd ../tool/bin; find * -type f -empty | sort"))
          .isEqualTo("data/file\ndata/private");
    }
  }

  @Test
  void anAgentsHooksAndImportsAreSentWhereverTheyAre() throws Exception {
    shell(
        host.home(),
        """
        mkdir -p .claude dotfiles/skill/.git tool/bin; echo '@~/dotfiles/import.md' >dotfiles/own.md
        ln -s ../dotfiles/own.md .claude/CLAUDE.md; ln -s ../dotfiles/skill .claude/skills
        echo import >dotfiles/import.md; echo skill >dotfiles/skill/SKILL.md
        echo 'echo guard' | tee dotfiles/guard.sh >tool/bin/guard.sh
        echo made-up | tee dotfiles/other tool/bin/other dotfiles/skill/.git/config >dotfiles/skill/.env
        echo '{"hooks": {"PreToolUse": [{"hooks": [
          {"command": "sh ~/dotfiles/guard.sh"}, {"command": "sh ~/tool/bin/guard.sh"}]}]}}' >.claude/settings.json
        """);
    try (Run run = start("profiles = ['claude']")) {
      assertThat(
              run.inside(
                      "cd ..; cat dotfiles/own.md dotfiles/import.md dotfiles/skill/SKILL.md; sh dotfiles/guard.sh; sh tool/bin/guard.sh")
                  .lines())
          .containsExactly("@~/dotfiles/import.md", "import", "skill", "guard", "guard");
      assertThat(shell(base, "chmod -R u+rwX remote; grep -rl made-up remote || true")).isEmpty();
    }
  }

  private FilePath path(String name) {
    return project.root().resolve(name);
  }

  @Test
  void theUsersEditsAndCommitsDuringTheRunStay() throws Exception {
    here(
        "git init -qb main; for f in both mine theirs removed; do echo $f >$f; done; git add .; git commit -qm first");
    try (Run run = start("")) {
      here(
          "echo me >>both; echo me >>mine; rm removed; echo new >new; git add .; git commit -qm mine; git gc -q");
      run.inside("echo it >>both; echo it >>theirs; echo it >>removed; git commit -qam theirs");
      run.end();
    }
    assertThat(held(FIRST))
        .contains("both conflicts", "removed conflicts", ".git/refs/heads/main conflicts");
    assertThat(here("cat both mine theirs new; git fsck --no-dangling; git log --format=%s"))
        .isEqualTo("both\nme\nmine\nme\ntheirs\nit\nnew\nmine\nfirst");
  }

  @Test
  void aLaterRunSendsWhatChangedOnEitherSideAndNothingElse() throws Exception {
    here(
        "mkdir gone other; echo 1 | tee gone/file other/file same edited forged removed .mcp.json; sleep 0.05");
    String stamps = "stat -c '%i %z' same made";
    String first;
    FilePath root;
    try (Run run = start("")) {
      run.inside("echo made >made; echo held >.mcp.json");
      run.end();
      first = run.inside(stamps);
      root = run.root;
      run.inside(
          "touch -r forged .time; echo 2 >forged; touch -r .time forged; mkdir -p $(seq -s/ 200)");
    }
    here("echo 3 >edited; rm removed gone/file; echo 3 >other/file");
    try (Run run = start("")) {
      assertThat(run.root).isEqualTo(root);
      assertThat(run.inside(stamps)).isEqualTo(first);
      assertThat(run.inside("find * .m* -type f; cat edited forged .mcp.json other/file").lines())
          .containsExactly(
              "edited", "forged", "made", "other/file", "same", ".mcp.json", "3", "1", "1", "3");
    }
  }

  @Test
  void foldersThatSwapNamesHaveChangedAlthoughTheirFilesHaveNot() throws Exception {
    here("mkdir a b; echo 1 >a/file; echo 2 >b/file");
    try (Run run = start("")) {
      run.inside("mv a c; mv b a; mv c b");
      run.end();
    }
    assertThat(here("cat a/file b/file")).isEqualTo("2\n1");
  }

  @Test
  void aLargeFileThatWasOnlyTouchedTravelsOnce() throws Exception {
    here("head -c 1100000 /dev/urandom | tee touched >patched; sleep 0.05");
    String first;
    try (Run run = start("")) {
      first =
          run.inside(
              "touch touched; printf xyz | dd of=patched bs=1 seek=99999 conv=notrunc 2>/dev/null; stat -c '%i %z' touched");
      run.remote.after = "| tee traffic";
      run.end();
    }
    assertThat(Files.size(base.resolve("remote/traffic").nio())).isBetween(1_100_000L, 1_200_000L);
    assertThat(here("tail -c +100000 patched | head -c 3")).isEqualTo("xyz");
    try (Run run = start("")) {
      assertThat(run.inside("stat -c '%i %z' touched")).isEqualTo(first);
    }
  }

  @Test
  void aDatabaseInThePrivateHomeKeepsItsJournal() throws Exception {
    NoFollowFiles.makeFolders(project.privateHome());
    shell(project.privateHome(), "echo old | tee db db-wal");
    try (Run run = start("")) {
      run.inside("echo new >../db");
      run.end();
    }
    assertThat(shell(project.privateHome(), "cat db db-wal")).isEqualTo("new\nold");
  }

  @Test
  void aContinuedReviewSeesItsHeldChanges() throws Exception {
    here("mkdir folder; echo a >folder/a; echo b >b");
    String review = "[files]\nreview = true";
    try (Run run = start(review)) {
      run.inside("rm -r folder; echo more >>b; echo note >../note");
      run.end();
    }
    try (Run run = new Run(review, Optional.of(FIRST)).send()) {
      assertThat(run.inside("ls; cat b ../note")).isEqualTo("b\nb\nmore\nnote");
      run.inside("mkdir folder; echo c >folder/c");
      run.end();
    }
    assertThat(held(FIRST)).containsExactly("b", "folder/a", "folder/c");
    assertThat(project.privateHome().child("note").nio()).doesNotExist();
  }

  @Test
  void workThatIsCutOffStaysThereThroughALaterRun() throws Exception {
    here("echo a >a; echo b >b");
    try (Run run = start("")) {
      run.inside("head -c 300000 /dev/zero >a; rm b");
      run.remote.after = "| dd bs=1000 count=100 2>/dev/null";
      assertThatThrownBy(run::end)
          .hasMessageContainingAll("the connection has ended", "berm fetch " + FIRST);
    }
    assertThat(kept).isTrue();
    assertThatThrownBy(() -> held(FIRST)).hasMessageContaining("berm fetch " + FIRST);
    try (Run later = start("")) {
      assertThat(later.inside("cat a b")).isEqualTo("a\nb");
      assertThat(said).anyMatch(line -> line.endsWith("berm fetch " + FIRST));
      later.inside("echo later >b");
      later.end();
    }
    fetch(FIRST);
    assertThat(held(FIRST)).containsExactly("a", "b conflicts");
  }

  @Test
  void aCopyThatIsGoneOrMovedDeletesNothing() throws Exception {
    here("echo a >a");
    try (Run run = start("")) {
      shell(base, "rm -rf remote/copies");
      assertThatThrownBy(run::end).hasMessageContaining("the copy there is gone");
    }
    try (Run run = start("")) {
      run.inside("mv ../project ../moved");
      run.end();
    }
    assertThat(here("cat a")).isEqualTo("a");
  }

  @Test
  void aRunRemovesStaleCopiesButNoneWithUnfetchedWork() throws Exception {
    Project current = project;
    for (String name : List.of("unfetched", "gone", "idle", "recent", "damaged")) {
      shell(host.home(), "mkdir " + name);
      project = Project.at(host, host.home().child(name));
      try (Run run = start("")) {
        run.inside("echo work >" + name + ".made");
        if (!name.equals("unfetched") && !name.equals("damaged")) {
          run.end();
        }
      }
    }
    shell(project.state(), "truncate -s 9 held/*/unfetched.json");
    for (String name : List.of("unfetched", "idle", "damaged")) {
      shell(Project.at(host, host.home().child(name)).state(), "touch -d '15 days ago' copies/*");
    }
    shell(base, "rm -r home/gone; mkdir remote/copies/other; touch remote/copies/other/other.made");
    project = current;
    try (Run run = start("")) {
      run.end();
    }
    assertThat(shell(base, "find remote -name '*.made' -printf '%f\\n' | sort").lines())
        .containsExactly("damaged.made", "other.made", "recent.made", "unfetched.made");
    assertThat(shell(project.projects(), "ls */copies/*/manifest").lines()).hasSize(4);
    project = Project.at(host, host.home().child("unfetched"));
    fetch(FIRST);
    assertThat(held(FIRST)).containsExactly("unfetched.made");
  }

  @Test
  void aRemoteThatCannotWriteSaysWhereAndWhy() throws Exception {
    here("head -c 3000000 /dev/zero >large");
    try (Run run = new Run("", Optional.empty())) {
      run.remote.before = "trap '' XFSZ; ulimit -f 100;";
      assertThatThrownBy(run::send)
          .hasMessageContainingAll("File too large there, at " + path("large"), "nothing has run");
    }
    assertThat(ChangeStore.names(project)).isEmpty();
  }

  @Test
  void aDirectFolderIsRefused() throws Exception {
    here("mkdir data");
    try (Run run = new Run("[files]\ndirect = ['data']", Optional.empty())) {
      assertThatThrownBy(run::send)
          .hasMessageContainingAll(path("data") + " in place", "files.direct");
    }
  }
}
