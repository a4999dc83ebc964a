package dev.berm.core.linux;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.Bpf;
import dev.berm.core.os.DataFile;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the compiled filter as data, so that both architectures are checked on either. */
class SeccompFilterTest {
  private static final int ALLOW = 0x7fff0000;
  private static final int KILL = 0x80000000;
  private static final int FAIL = 0x50000;
  private static final int NOTIFY = 0x7fc00000;

  private static int verdict(List<Bpf> program, int architecture, int call, long... arguments) {
    ByteBuffer data = ByteBuffer.allocate(64).order(ByteOrder.LITTLE_ENDIAN);
    data.putInt(call).putInt(architecture).putLong(0).asLongBuffer().put(arguments);
    int loaded = 0;
    for (int at = 0; ; at++) {
      Bpf step = program.get(at);
      if (step.code() == Bpf.RETURN) {
        return step.operand();
      } else if (step.code() == Bpf.LOAD_WORD) {
        loaded = data.getInt(step.operand());
      } else {
        at += holds(step, loaded) ? step.ifTrue() : step.ifFalse();
      }
    }
  }

  private static boolean holds(Bpf test, int loaded) {
    return switch (test.code()) {
      case Bpf.JUMP_IF_EQUAL -> loaded == test.operand();
      case Bpf.JUMP_IF_AT_LEAST -> Integer.compareUnsigned(loaded, test.operand()) >= 0;
      case Bpf.JUMP_IF_ANY_BIT -> (loaded & test.operand()) != 0;
      default -> throw new AssertionError(test);
    };
  }

  private static int verdict(SeccompFilter.Machine machine, int call, long... arguments) {
    return verdict(
        SeccompFilter.compile(machine, false, Set.of(), List.of()), machine.audit, call, arguments);
  }

  private static List<DataFile.Row> rows() {
    return DataFile.rows(SeccompFilter.class, "filter.txt");
  }

  @ParameterizedTest
  @EnumSource
  void callsOfAnotherArchitectureKill(SeccompFilter.Machine machine) {
    List<Bpf> program = SeccompFilter.compile(machine, false, Set.of(), List.of());
    int i386 = 0x40000003;
    int arm32 = 0x40000028;
    assertThat(verdict(program, i386, 20)).isEqualTo(KILL);
    assertThat(verdict(program, arm32, 20)).isEqualTo(KILL);
    assertThat(verdict(machine, 0x40000000 | 39)).isEqualTo(KILL);
    assertThat(verdict(machine, -1)).isEqualTo(ALLOW);
  }

  @ParameterizedTest
  @EnumSource
  void listedCallsFailAndOthersPassWhateverTheirArguments(SeccompFilter.Machine machine) {
    List<Bpf> program = SeccompFilter.compile(machine, false, Set.of(), List.of());
    Map<String, DataFile.Row> listed = new HashMap<>();
    rows().forEach(row -> listed.put(row.word(machine.column), row));
    Random random = new Random(1);
    for (int call = 0; call <= 467; call++) {
      DataFile.Row row = listed.get(Integer.toString(call));
      if (row == null || row.from(4).isEmpty()) {
        assertThat(verdict(program, machine.audit, call, random.longs(6).toArray()))
            .as("call %d", call)
            .isEqualTo(row == null ? ALLOW : FAIL | Integer.parseInt(row.word(3)));
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void callsThatNobodyHasReviewedFailAsOnAnOlderKernel(SeccompFilter.Machine machine) {
    for (int call : new int[] {468, 469, 511, 0x3fffffff}) {
      assertThat(verdict(machine, call)).as("call %d", call).isEqualTo(FAIL | 38);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "16, 29, 0, 0x5412, 0, 1", // TIOCSTI
    "16, 29, 0, 0x100005412, 0, 1",
    "16, 29, 0, 0x10000541c, 0, 1", // TIOCLINUX
    "16, 29, 0, 0x5413, 0, 0", // the window's size
    "56, 220, 0x10000011, 0, 0, 1", // a new user namespace
    "56, 220, 0x3d0f00, 0, 0, 0", // a thread
    "272, 97, 0x10020000, 0, 0, 1",
    "272, 97, 0x400, 0, 0, 0",
    "41, 198, 1, 5, 0, 0", // Unix, in packets
    "41, 198, 2, 0x80801, 6, 0", // TCP
    "41, 198, 10, 2, 58, 0", // ping
    "41, 198, 16, 3, 0, 0", // routes
    "41, 198, 16, 3, 12, 93", // netfilter
    "41, 198, 2, 1, 132, 93", // SCTP
    "41, 198, 10, 5, 0, 94",
    "41, 198, 40, 1, 0, 97", // vsock
    "41, 198, 0x100000026, 5, 0, 97",
    "53, 199, 1, 1, 0, 0",
    "53, 199, 30, 1, 0, 97",
    "302, 261, 1, 7, 0, 1", // the limits of the first process
    "302, 261, 0, 7, 0, 0"
  })
  void argumentsDecide(int x86, int arm, long first, long second, long third, int error) {
    int expected = error == 0 ? ALLOW : FAIL | error;
    assertThat(verdict(SeccompFilter.Machine.X86_64, x86, first, second, third))
        .isEqualTo(expected);
    assertThat(verdict(SeccompFilter.Machine.ARM64, arm, first, second, third)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"X86_64, 203", "ARM64, 122"})
  void affinityIsFrozenOnlyWhenItHoldsALimit(SeccompFilter.Machine machine, int call) {
    assertThat(verdict(machine, call)).isEqualTo(ALLOW);
    assertThat(
            verdict(SeccompFilter.compile(machine, true, Set.of(), List.of()), machine.audit, call))
        .isEqualTo(FAIL);
  }

  @ParameterizedTest
  @CsvSource({"X86_64, 82 264 316, 317", "ARM64, 38 276, 277"})
  void onlyRenamesReachTheListenerAndNoSecondOneIsMade(
      SeccompFilter.Machine machine, String renames, int seccomp) {
    Set<String> names = Set.of("rename", "renameat", "renameat2");
    List<Bpf> program =
        SeccompFilter.intercepting(
            machine, List.of(), SeccompFilter.numbers(machine, names).keySet());
    for (int call = 0; call <= 467; call++) {
      assertThat(verdict(program, machine.audit, call))
          .as("call %d", call)
          .isEqualTo(List.of(renames.split(" ")).contains(Integer.toString(call)) ? NOTIFY : ALLOW);
    }
    assertThat(verdict(program, machine.audit, seccomp, 1, 8 | 32)).isEqualTo(FAIL | 16);
    assertThat(verdict(program, machine.audit, seccomp, 1, 1)).isEqualTo(ALLOW);
    assertThat(verdict(program, 0x40000003, 38)).isEqualTo(KILL);
  }

  @ParameterizedTest
  @CsvSource({"X86_64, 262", "ARM64, 79"})
  void aLookAtADescriptorIsNotIntercepted(SeccompFilter.Machine machine, int newfstatat) {
    List<Bpf> program = SeccompFilter.intercepting(machine, List.of(), Set.of(newfstatat));
    assertThat(verdict(program, machine.audit, newfstatat, 3, 0, 0, 0x100)).isEqualTo(NOTIFY);
    assertThat(verdict(program, machine.audit, newfstatat, 3, 0, 0, 0x1000)).isEqualTo(ALLOW);
  }

  /** ARM64 uses the generic table, whose header every architecture ships. */
  @ParameterizedTest
  @ValueSource(strings = {"filter.txt", "intercepted.txt"})
  void theNumbersAreThoseOfTheKernelsHeaders(String table) throws Exception {
    List<DataFile.Row> rows = DataFile.rows(SeccompFilter.class, table);
    checkNumbers(rows, "asm/unistd.h", SeccompFilter.Machine.current());
    checkNumbers(rows, "asm-generic/unistd.h", SeccompFilter.Machine.ARM64);
  }

  private static void checkNumbers(
      List<DataFile.Row> rows, String header, SeccompFilter.Machine machine) throws Exception {
    // ARM64 is among the architectures that ask for the older renameat and newfstatat.
    Process cc =
        new ProcessBuilder(
                "cc",
                "-E",
                "-P",
                "-D__ARCH_WANT_RENAMEAT",
                "-D__ARCH_WANT_NEW_STAT",
                "-include",
                header,
                "-")
            .start();
    try (Writer source = cc.outputWriter(UTF_8)) {
      for (DataFile.Row row : rows) {
        source.write("__NR_" + row.word(0) + "\n");
      }
    }
    Iterator<String> numbers = cc.inputReader(UTF_8).lines().filter(s -> !s.isBlank()).iterator();
    for (DataFile.Row row : rows) {
      String number = numbers.next().strip();
      // A call too new for the headers has the same number everywhere.
      String unknown = row.word(1).equals(row.word(2)) ? row.word(1) : "-";
      assertThat(row.word(machine.column))
          .as(row.word(0))
          .isEqualTo(number.startsWith("__NR_") ? unknown : number);
    }
  }
}
