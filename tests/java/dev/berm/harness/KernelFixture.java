package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Drives the installed launcher on the real kernel. Every test runs twice, unprivileged and as
 * root, unless it is marked {@link OneUser}. Each time it has a throwaway home that holds a
 * project.
 */
@ParameterizedClass(name = "{0}")
@MethodSource("users")
public abstract class KernelFixture {
  /** Where scripts/test has installed Berm and the programs in tests/fixtures/c. */
  public static final Path TOOLS =
      Path.of(System.getProperty("berm.tools", "run the tests with scripts/test"));

  public static final String BERM = TOOLS.resolve("bin/berm").toString();

  /** Whether to run everything as both users and at full length, as a release does. */
  public static final boolean FULL = System.getenv("BERM_TEST_FULL") != null;

  @Parameter public User user;

  /** Holds the home, and is the place for files outside it. */
  public Path base;

  public Path home;
  public Path project;

  /** Where commands start: the project, unless a test changes it. */
  public Path folder;

  /** The whole environment of each command. */
  public final Map<String, String> env = new HashMap<>();

  /** Goes before Berm's command line, as the user. */
  public final List<String> wrapper = new ArrayList<>();

  private final Deque<AutoCloseable> toClose = new ArrayDeque<>();

  static List<User> users(TestInfo test) {
    OneUser one = test.getTestClass().orElseThrow().getAnnotation(OneUser.class);
    if (User.ON_MAC || (one == null && System.getenv("BERM_TEST_UNPRIVILEGED") != null)) {
      return List.of(User.UNPRIVILEGED);
    }
    return one == null || (!one.always() && FULL) ? List.of(User.values()) : List.of(one.value());
  }

  @BeforeEach
  public void makeHome() throws IOException {
    assertThat(System.getenv("BERM_TEST_ISOLATED"))
        .as("the namespaces of scripts/test")
        .isNotNull();
    base = own(Files.createTempDirectory(Path.of("/var/tmp").toRealPath(), "berm-test-"));
    home = makeFolder(base.resolve("home"));
    project = makeFolder(home.resolve("project"));
    folder = project;
    String path = (User.ON_MAC ? "/opt/homebrew/bin:" : "") + "/usr/local/bin:/usr/bin:/bin";
    env.putAll(Map.of("HOME", home.toString(), "PATH", path, "LANG", "C.UTF-8"));
  }

  /** A promise's test runs under ASan and UBSan as its first user, and as shipped as any other. */
  @BeforeEach
  public void useSanitizers(TestInfo test) throws Exception {
    String built = System.getProperty("berm.sanitized"); // scripts/test-macos has none
    boolean promise = getClass().getPackageName().endsWith(".promises");
    if (built != null && promise && user == users(test).getFirst()) {
      closing(Sanitizers.mount(Path.of(built)));
    }
  }

  @AfterEach
  public void removeHome() throws Exception {
    toClose.addLast(
        () -> asRoot("rm", "-rf", User.ON_MAC ? "-x" : "--one-file-system", base.toString()));
    assertAll(toClose.stream().map(resource -> resource::close)); // each, even after a failure
  }

  /** Closes something when the test ends. */
  public <T extends AutoCloseable> T closing(T resource) {
    toClose.push(resource);
    return resource;
  }

  /** Gives a file to the user. */
  public Path own(Path path) throws IOException {
    Files.setAttribute(path, "unix:uid", user.id, NOFOLLOW_LINKS);
    Files.setAttribute(path, "unix:gid", user.id, NOFOLLOW_LINKS);
    return path;
  }

  public Path makeFolder(Path path) throws IOException {
    if (!Files.isDirectory(path)) {
      makeFolder(path.getParent());
      own(Files.createDirectory(path));
    }
    return path;
  }

  /** A path that is absolute, starts with "~/", or is relative to the project. */
  public Path path(String name) {
    return name.startsWith("~/")
        ? home.resolve(name.substring(2))
        : project.resolve(name).normalize();
  }

  /** Writes a file of the user's, and makes it executable if it is a script. */
  public Path write(String name, String content) throws IOException {
    makeFolder(path(name).getParent());
    Path file = own(Files.writeString(path(name), content));
    return Files.setPosixFilePermissions(
        file,
        PosixFilePermissions.fromString(content.startsWith("#!") ? "rwxr-xr-x" : "rw-r--r--"));
  }

  public String read(String name) throws IOException {
    return Files.readString(path(name));
  }

  /** Makes the project a repository with one commit of whatever it holds. */
  public void commitAll() throws Exception {
    write("~/.gitconfig", "[user]\nname = Test User\nemail = user@example.test\n");
    unconfined("git init -q -b main && git add -A && git commit -q --allow-empty -m first").ok();
  }

  /** From now on, Berm finds that the kernel lacks a feature. See hide-kernel-feature.c. */
  public void without(String feature) {
    wrapper.addAll(List.of(TOOLS.resolve("hide-kernel-feature").toString(), feature));
  }

  public static void asRoot(String... command) throws Exception {
    new RunningCommand(new ProcessBuilder(command).start()).finish().ok();
  }

  /** Starts any program as the user, unconfined. */
  public RunningCommand start(List<String> command) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(Stream.concat(user.prefix().stream(), command.stream()).toList());
    builder.environment().clear();
    builder.environment().putAll(env);
    return closing(new RunningCommand(builder.directory(folder.toFile()).start()));
  }

  public RunningCommand startBerm(String... arguments) throws IOException {
    return start(
        Stream.of(wrapper, List.of(BERM), List.of(arguments)).flatMap(List::stream).toList());
  }

  public RunningCommand startConfined(String script, String... options) throws IOException {
    return startBerm(
        Stream.of(List.of("run"), List.of(options), List.of("--", "sh", "-c", script))
            .flatMap(List::stream)
            .toArray(String[]::new));
  }

  public CommandResult berm(String... arguments) throws Exception {
    return startBerm(arguments).finish();
  }

  /** Runs a shell script under "berm run OPTIONS". */
  public CommandResult confined(String script, String... options) throws Exception {
    return startConfined(script, options).finish();
  }

  /** Runs a shell script as the user without Berm: the control of a denial. */
  public CommandResult unconfined(String script) throws Exception {
    return start(List.of("/bin/sh", "-c", script)).finish();
  }

  /** The latest run's audit events of one kind. */
  public List<Map<String, Object>> events(String kind) throws Exception {
    List<Map<String, Object>> events = new ArrayList<>();
    for (String line : berm("log", "--json").ok().lines().toList()) {
      events.add(Json.readObject(line.getBytes(UTF_8)));
    }
    return events.stream().filter(event -> kind.equals(event.get("kind"))).toList();
  }
}
