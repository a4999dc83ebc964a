package dev.berm.workspace.hidden;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.OptionWord;
import dev.berm.core.os.FilePath;
import dev.berm.session.ResolvedPolicy;
import dev.berm.session.RunRequest;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the gate is told, with the test making the calls of both sides. */
class GateCallsTest {
  @TempDir Path temporary;

  private final List<HiddenFiles> started = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private FilePath project;

  @BeforeEach
  void makeProject() throws IOException {
    project = FilePath.of(Files.createDirectories(temporary.resolve("home/project")).toRealPath());
  }

  @AfterEach
  void close() {
    started.forEach(HiddenFiles::close);
    assertThat(warnings).isEmpty();
  }

  private ResolvedPolicy resolve(String... options) {
    FilePath home = project.parent();
    HostEnvironment host =
        new HostEnvironment(
            Map.of("HOME", home.toString()),
            project,
            home,
            home,
            HostEnvironment.current().program());
    RunRequest request = RunRequest.EMPTY;
    for (String option : options) {
      request = request.with(OptionWord.parse(option));
    }
    return ResolvedPolicy.of(host, request);
  }

  private HiddenFiles start(String... options) throws IOException {
    ResolvedPolicy resolved = resolve(options);
    resolved.policy().files().prepareForRun();
    started.add(
        HiddenFiles.start(
            resolved.project(),
            resolved.policy().files(),
            resolved.plan(),
            Optional.empty(),
            warnings::add));
    return started.getLast();
  }

  private FilePath at(String name) {
    return project.resolve(name);
  }

  private void write(String name) throws IOException {
    Files.createDirectories(at(name).parent().nio());
    Files.writeString(at(name).nio(), "text");
  }

  private void rename(String from, String to) throws IOException {
    Files.move(at(from).nio(), at(to).nio(), ATOMIC_MOVE);
  }

  private boolean isHiddenInNextRun(String name, String... options) {
    return resolve(options).policy().files().rules().effectiveRule(at(name)).hides();
  }

  @Test
  void aRuleCountsForAnAbsentPathAndAnEnvFileOnlyWhileItExists() throws IOException {
    write("old/.env");
    HiddenFiles files = start("--hide=*.pem");
    assertThat(files.hiding(at("a/key.pem")).orElseThrow().text()).contains("*.pem");
    assertThat(files.hiding(at(".env"))).isEmpty();
    assertThat(files.masked()).containsExactly(at("old/.env"));
    write(".env");
    write(".env.example");
    Files.delete(at("old/.env").nio());
    assertThat(files.hiding(at(".env"))).isPresent();
    assertThat(files.hiding(at(".env.example"))).isEmpty();
    assertThat(files.hiding(at("old/.env"))).isEmpty();
  }

  @Test
  void theSandboxKeepsItsOwnFileUntilTheUserSavesIt() throws IOException {
    HiddenFiles files = start();
    for (String name : List.of(".env.place", ".env.rename")) {
      files.noteOwnWrite(at(name));
      write(name);
      files.noteOwnWrite(at(name));
      Files.writeString(at(name).nio(), "more", APPEND);
      write("new");
      files.noteOwnWrite(at(name));
      rename("new", name);
      files.catchUp();
      assertThat(files.hiding(at(name))).isEmpty();
    }
    write(".env.place");
    write("new");
    rename("new", ".env.rename");
    assertThat(files.hiding(at(".env.place"))).isPresent();
    assertThat(files.hiding(at(".env.rename"))).isPresent();
    files.noteOwnWrite(at(".env.place"));
    assertThat(files.hiding(at(".env.place"))).isPresent();
  }

  @Test
  void whatIsHiddenInARenamedFolderStaysHidden() throws IOException {
    String[] rules = {"--hide=config/key", "--hide=config/*.pem", "--hide=config/private"};
    write("config/key");
    write("config/private/file");
    write("config/plain");
    Files.createDirectory(at("node_modules").nio());
    HiddenFiles files = start(rules);
    write("config/late.pem");
    write("config/sub/.env");
    for (String[] move : new String[][] {{"config", "other"}, {"other", "node_modules/x"}}) {
      assertThat(files.mayMove(at(move[0]), at(move[1]))).isTrue();
      files.moved(at(move[0]), at(move[1]));
      rename(move[0], move[1]);
    }
    for (String name : List.of("key", "private/file", "late.pem", "sub/.env")) {
      assertThat(files.hiding(at("node_modules/x/" + name))).as(name).isPresent();
      assertThat(isHiddenInNextRun("node_modules/x/" + name, rules)).as(name).isTrue();
    }
    assertThat(files.hiding(at("node_modules/x/plain"))).isEmpty();
    assertThat(isHiddenInNextRun("node_modules/x/plain", rules)).isFalse();
    assertThat(isHiddenInNextRun("node_modules/x/key", "--read=node_modules/x/key")).isFalse();
  }

  @Test
  void anOwnFileStaysOwnInARenamedFolder() throws IOException {
    write("a/plain");
    HiddenFiles files = start();
    files.noteOwnWrite(at("a/.env"));
    write("a/.env");
    files.moved(at("a"), at("b"));
    rename("a", "b");
    assertThat(files.hiding(at("b/.env"))).isEmpty();
    Files.writeString(at("b/.env").nio(), "the user's", APPEND);
    assertThat(files.hiding(at("b/.env"))).isPresent();
  }

  @Test
  void aRenameThatFailsChangesNothing() throws IOException {
    write("a/key");
    HiddenFiles files = start("--hide=a/key");
    files.moved(at("a"), at("b"));
    assertThat(files.hiding(at("a/key"))).isPresent();
    assertThat(files.hiding(at("b/key"))).isEmpty();
    assertThat(isHiddenInNextRun("b/key")).isFalse();
  }

  @Test
  void foldersWithCredentialsOrBermsRecordsStayWhereTheyAre() throws IOException {
    write("../.docker/config.json");
    write("../notes/plain");
    write("../planted/credentials");
    HiddenFiles files = start("--write=" + project.parent());
    assertThat(files.mayMove(at("../notes"), at("../x"))).isTrue();
    assertThat(files.mayMove(at("../.docker"), at("../x"))).isFalse();
    assertThat(files.mayMove(at("../.local"), at("../x"))).isFalse();
    assertThat(files.mayMove(at("../planted"), at("../.cargo"))).isFalse();
  }

  @Test
  void anActionRunsForEachWayOfSavingAndForNoOtherFile() throws Exception {
    write(".git/config");
    HiddenFiles files = start();
    Semaphore runs = new Semaphore(0);
    files.onChange(at(".git/config"), runs::release);
    write(".git/other");
    files.catchUp();
    assertThat(runs.drainPermits()).isZero();
    rename(".git/other", ".git/config");
    assertThat(runs.tryAcquire(3, TimeUnit.MINUTES)).isTrue();
    files.catchUp();
    runs.drainPermits();
    write(".git/config");
    files.catchUp();
    assertThat(runs.drainPermits()).isPositive();
  }
}
