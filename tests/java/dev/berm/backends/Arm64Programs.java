package dev.berm.backends;

import static dev.berm.core.linux.SeccompFilter.Machine.ARM64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.backend.WriteGate;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.SeccompFilter;
import dev.berm.core.os.Bpf;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Libc;
import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Berm's C programs and seccomp filters on an ARM64 kernel. This machine must be x86-64. */
@OneUser(always = true)
class Arm64Programs extends KernelFixture {
  /** Berm's programs and those of tests/fixtures/c, as scripts/test has cross-compiled them. */
  private static final Path BUILT = TOOLS.resolve("arm64");

  private static final Landlock LANDLOCK = new Landlock(2);

  /** For each conditional row of filter.txt, arguments that match it and arguments that do not. */
  private static final List<String> ARGUMENTS =
      List.of(
          "0 0 0",
          "0 0x5412 0",
          "0 0x10000541c 0",
          "0 0x5423 0",
          "0x10000000 0 0",
          "1 1 0",
          "2 1 6",
          "2 1 132",
          "10 5 0",
          "16 3 0",
          "16 3 12");

  private static Arm64Machine machine;

  @BeforeAll
  static void boot() throws Exception {
    machine = new Arm64Machine();
  }

  @AfterAll
  static void powerOff() {
    machine.close();
  }

  @BeforeEach
  void addMachines() throws Exception {
    RemoteAccount.start(this);
    Arm64Machine.addToSshConfig(this);
  }

  private void addPrograms(String... names) throws Exception {
    for (String name : names) {
      own(Files.copy(BUILT.resolve(name), path(name)));
    }
  }

  /** Runs a script there without Berm, in a new copy of the project. */
  private CommandResult onArm64(String script) throws Exception {
    write("script", script);
    return unconfined("tar -c . | ssh arm64 'cd $(mktemp -d) && tar -xm && exec sh script'");
  }

  private CommandResult confinedOnArm64(String script) throws Exception {
    return confined(script, Arm64Machine.OPTIONS.toArray(String[]::new));
  }

  /** The system calls in a compiler's headers. */
  private Map<String, String> callNumbers(String compiler) throws Exception {
    String script =
        """
        expand() { %s -E -P -include sys/syscall.h "$@" -; }
        expand -dM </dev/null | sed -n 's/^#define SYS_\\(\\w*\\) .*/\\1 SYS_\\1/p' | expand | grep .
        """
            .formatted(compiler);
    return toMap(unconfined(script).ok());
  }

  private static Map<String, String> toMap(String lines) {
    Map<String, String> values = new TreeMap<>();
    for (String line : lines.lines().toList()) {
      int space = line.lastIndexOf(' ');
      values.put(line.substring(0, space), line.substring(space + 1));
    }
    return values;
  }

  /** The rows of a table whose first column is one of these, without that column. */
  private static List<DataFile.Row> rows(String table, String... conditions) {
    return DataFile.rows(WriteGate.class, table).stream()
        .filter(row -> conditions.length == 0 || List.of(conditions).contains(row.word(0)))
        .map(row -> new DataFile.Row(row.from(1), ""))
        .toList();
  }

  /** SeccompFilterTest checks the core's tables. Only x86-64 has a file server's rows. */
  @Test
  void theBackendsTablesHaveTheNumbersOfTheHeaders() throws Exception {
    Map<String, String> numbers = callNumbers("aarch64-linux-gnu-gcc");
    List<DataFile.Row> rows = new ArrayList<>(rows("gated.txt"));
    rows("gated.txt", "server").forEach(rows::remove);
    rows.addAll(rows("landlock/filter.txt"));
    rows.addAll(DataFile.rows(WriteGate.class, "engine/filter.txt"));
    rows.removeIf(row -> row.words().size() == 1);
    assertThat(rows)
        .hasSizeGreaterThan(100)
        .allSatisfy(row -> {
          // From 424 on, each architecture has the same numbers.
          String unknown = Integer.parseInt(row.word(1)) >= 424 ? row.word(1) : "-";
          assertThat(row.word(2)).isEqualTo(numbers.getOrDefault(row.word(0), unknown));
        });
  }

  @Test
  void eachProgramStarts() throws Exception {
    addPrograms("berm", "berm-init", "berm-files", "berm-fuse", "berm-request");
    addPrograms("libberm.so", "libstat.so");
    String functions = Stream.of(Libc.values()).map(Libc::name).collect(Collectors.joining(" "));
    String script =
        """
        exec 2>&1 </dev/null
        ./berm --version
        ./berm-init try-gate
        for role in mount-helper engine; do ./berm-init $role 3</dev/null; echo $role $?; done
        echo text | ./berm-files write $PWD/made/file && ./berm-files read $PWD/made/file
        ./berm-fuse
        ./berm-request --help
        LD_PRELOAD=./libstat.so stat -c 'size %%s' made/file
        python3 -c 'import ctypes, sys
        find = ctypes.CDLL("./libberm.so").Java_dev_berm_core_os_Native_find
        find.restype = ctypes.c_long
        print("missing:", [name for name in sys.argv[1:] if not find(None, None, name.encode())])' %s unknown
        """
            .formatted(functions.toLowerCase(Locale.ROOT));
    assertThat(onArm64(script).ok())
        .containsSubsequence(
            "lib/berm is missing or incomplete", // the launcher finds no JVM beside it
            "\nyes\nmount-helper 0\nengine 0\n\0text\n",
            "cannot read a FUSE request",
            "Usage: berm request",
            "\nsize 5\nmissing: ['unknown']");
  }

  /** The rest of the suite proves Java's numbers on x86-64. */
  @Test
  void javaNeedsOnlyTwoOtherNumbers() throws Exception {
    addPrograms("abi");
    List<String> different = new ArrayList<>(onArm64("./abi").ok().lines().toList());
    different.removeAll(unconfined(TOOLS + "/abi").ok().lines().toList());
    assertThat(different)
        .containsExactlyInAnyOrder(
            "O_NOFOLLOW " + 0x8000, // as in NoFollowFiles and PathArgument
            "SYS_openat 56", // as in NoFollowFiles
            "O_DIRECTORY 16384", // Java uses none of these three
            "sizeof(struct stat) 128",
            "sizeof(struct epoll_event) 16");
  }

  /** char is unsigned on ARM64. */
  @Test
  void theTerminalFilterKeepsTheSameBytes() throws Exception {
    addPrograms("filter-escapes");
    byte[] input = new byte[1 << 18];
    Random random = new Random(1);
    for (int i = 0; i < input.length; i++) {
      input[i] =
          (byte)
              (random.nextBoolean()
                  ? random.nextInt()
                  : "\033[]P52;\007\302\235".charAt(random.nextInt(10)));
    }
    Files.write(path("input"), input);
    String filter = "/filter-escapes 100 <input | sha256sum";
    assertThat(onArm64("." + filter).ok())
        .isEqualTo(unconfined(TOOLS + filter).ok())
        .isNotEqualTo(unconfined("sha256sum <input").ok());
  }

  /** The input of filter-verdicts, by each line's call and arguments. */
  private static Map<String, String> attempts(Map<String, String> numbers) {
    Map<String, String> lines = new TreeMap<>();
    for (String arguments : ARGUMENTS) {
      numbers.forEach(
          (name, number) -> lines.put(name + " " + arguments, number + " " + arguments));
    }
    IntStream.range(424, 512).forEach(number -> lines.put("" + number, number + " 0 0 0"));
    return lines;
  }

  private static List<String> labelled(Set<String> attempts, CommandResult verdicts) {
    List<String> lines = verdicts.ok().lines().toList();
    assertThat(lines).hasSameSizeAs(attempts);
    List<String> labels = List.copyOf(attempts);
    return IntStream.range(0, lines.size())
        .mapToObj(i -> labels.get(i) + ": " + lines.get(i))
        .toList();
  }

  @Test
  void eachCallGetsTheVerdictThatItGetsOnX86() throws Exception {
    Map<String, String> arm = attempts(callNumbers("aarch64-linux-gnu-gcc"));
    Map<String, String> x86 = attempts(callNumbers("cc"));
    x86.keySet().retainAll(arm.keySet());
    write("arm", String.join("\n", arm.values()));
    write("x86", String.join("\n", x86.values()));
    addPrograms("filter-verdicts");
    Files.copy(TOOLS.resolve("filter-verdicts"), path("x86-verdicts"));

    assertThat(labelled(arm.keySet(), onArm64("./filter-verdicts <arm")))
        .as("the control")
        .hasSizeGreaterThan(3000)
        .allMatch(line -> line.endsWith(": allowed"));
    CommandResult here = confined("./x86-verdicts <x86", "--backend", "ssh", "--target", "box");
    assertThat(labelled(arm.keySet(), confinedOnArm64("./filter-verdicts <arm")))
        .contains("mount 0 0 0: 1", "ioctl 0 0x5412 0: 1", "ioctl 0 0 0: allowed", "511: 38")
        .isEqualTo(labelled(x86.keySet(), here));
  }

  /** An ELF32 file that calls exit(42). An AArch64 process cannot make AArch32 calls itself. */
  private static byte[] aarch32Program() {
    int base = 0x10000;
    int size = 96;
    ByteBuffer elf = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    elf.put(new byte[] {0x7f, 'E', 'L', 'F', 1, 1, 1}).position(16);
    elf.putShort((short) 2).putShort((short) 40).putInt(1); // ET_EXEC, EM_ARM, EV_CURRENT
    elf.putInt(base + 84).putInt(52).putInt(0).putInt(0x05000000); // e_entry to e_flags: EABI 5
    elf.putShort((short) 52).putShort((short) 32).putShort((short) 1).position(52);
    IntStream.of(1, 0, base, base, size, size, 5, base).forEach(elf::putInt); // PT_LOAD, PF_R|PF_X
    IntStream.of(0xe3a0002a, 0xe3a07001, 0xef000000).forEach(elf::putInt); // r0 = 42, r7 = 1, svc
    return elf.array();
  }

  @Test
  void deniedCallsFailOnlyInsideAndAnAarch32CallKills() throws Exception {
    addPrograms("calls");
    assertThat(own(Files.write(path("aarch32"), aarch32Program())).toFile().setExecutable(true))
        .isTrue();
    String script = "./calls; ./aarch32; echo aarch32 $?";
    List<String> control = onArm64(script).ok().lines().toList();
    assertThat(control).endsWith("aarch32 42");
    assertThat(confinedOnArm64(script).ok().lines())
        .hasSameSizeAs(control)
        .doesNotContainAnyElementsOf(control)
        .endsWith("aarch32 " + (128 + 31)); // SIGSYS
  }

  private static String packed(List<Bpf> program) {
    return program.stream().map(Bpf::packed).toList().toString();
  }

  /** What supervise.py needs, for Landlock ABI 2. */
  private static String plan(List<DataFile.Row> denied, Set<String> brokered, String... gated) {
    Map<Integer, String> numbers = SeccompFilter.numbers(ARM64, brokered);
    return "{\"rights\": %d, \"filter\": %s, \"intercept\": %s, \"brokered\": {%s}}"
        .formatted(
            LANDLOCK.gatedRights(),
            packed(SeccompFilter.compile(ARM64, false, Set.of(), denied)),
            packed(SeccompFilter.intercepting(ARM64, rows("gated.txt", gated), numbers.keySet())),
            numbers.entrySet().stream()
                .map(call -> "\"%d\": \"%s\"".formatted(call.getKey(), call.getValue()))
                .collect(Collectors.joining(", ")));
  }

  /**
   * Runs a script in a new folder, unconfined and then behind the gate, and returns both outputs.
   */
  private List<List<String>> withoutAndWithGate(String listener, String work) throws Exception {
    addPrograms("berm-init", "random-calls", "signalled-calls");
    for (String name : List.of("supervise.py", "gated_calls.py", "file_calls.py")) {
      write(name, Files.readString(Path.of("tests/fixtures/py", name)));
    }
    Set<String> brokered = Set.of("bind", "listen", "connect", "kill", "prlimit64", "setpriority");
    // Without the rows for ABI 3, openat2 reaches the gate too.
    write(
        "plan.json",
        "{\"own\": %s, \"forwarded\": %s}"
            .formatted(
                plan(List.of(), Set.of(), "always", "roots"),
                plan(
                    rows("landlock/filter.txt", "*", "6", "9"), brokered, "always", "roots", "3")));
    write("work", work);
    String script =
        """
        touch outside; mkdir folder; cd folder
        %s sh ../work $$
        """;
    CommandResult gated =
        onArm64(script.formatted("python3 ../supervise.py ../berm-init ../plan.json " + listener));
    assertThat(gated.err()).endsWith("exited 0\n");
    return List.of(
        onArm64(script.formatted("")).ok().lines().toList(), gated.ok().lines().toList());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "../random-calls 1 15",
        "python3 ../file_calls.py && ../signalled-calls restart 20 20000 >/dev/null"
      })
  void theGateMakesFileCallsAsTheKernelWould(String work) throws Exception {
    List<List<String>> outputs = withoutAndWithGate("own", work);
    List<String> control = outputs.getFirst();
    assertThat(control).hasSizeGreaterThan(20);
    for (int i = 0; i < Math.min(control.size(), outputs.getLast().size()); i++) {
      assertThat(outputs.getLast().get(i)).as("line %d", i + 1).isEqualTo(control.get(i));
    }
    assertThat(outputs.getLast()).hasSameSizeAs(control);
  }

  /** A process outside is out of reach by the PID namespace, or else by the broker. */
  @ParameterizedTest
  @ValueSource(strings = {"own", "forwarded"})
  void protectedFilesAreStagedAndNothingOutsideChanges(String listener) throws Exception {
    List<List<String>> outputs =
        withoutAndWithGate(listener, "python3 ../gated_calls.py ../outside $1");
    Map<String, String> control = toMap(String.join("\n", outputs.getFirst()));
    Map<String, String> gated = toMap(String.join("\n", outputs.getLast()));
    assertThat(control.remove("stage")).isEqualTo("text");
    assertThat(gated.remove("stage")).isEqualTo("TEXT");
    assertThat(List.of(control.remove("unix"), gated.remove("unix"))).containsOnly("served");
    assertThat(control.values()).containsOnly("ok");
    assertThat(gated).containsOnlyKeys(control.keySet());
    Set<String> processCalls = Set.of("kill", "prlimit64", "setpriority");
    gated.forEach((call, error) ->
        assertThat(error).as(call).isEqualTo(processCalls.contains(call) ? "ESRCH" : "EACCES"));
  }
}
