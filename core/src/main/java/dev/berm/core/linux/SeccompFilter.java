package dev.berm.core.linux;

import dev.berm.BermException;
import dev.berm.core.os.Bpf;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Errno;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Compiles the tables filter.txt, gated.txt and intercepted.txt into BPF programs. */
public final class SeccompFilter {
  private static final int KILL_PROCESS = 0x80000000;
  private static final int FAIL = 0x00050000;
  private static final int NOTIFY = 0x7fc00000;
  private static final int ALLOW = 0x7fff0000;
  private static final int NUMBER = 0;
  private static final int ARCHITECTURE = 4;
  private static final int ARGUMENTS = 16;
  private static final int FIRST_X32_CALL = 0x40000000;

  /** The number that a debugger gives a call to skip it. */
  private static final int CANCELLED = -1;

  /**
   * open_tree_attr, on both architectures. A later call fails with ENOSYS, as on an older kernel,
   * until someone has checked it against filter.txt and gated.txt.
   */
  private static final int LAST_REVIEWED = 467;

  /** Succeeds and does nothing, so that a program cannot leave the CPUs it was given. */
  private static final DataFile.Row KEEP_AFFINITY =
      new DataFile.Row(List.of("sched_setaffinity", "203", "122", "0"), "");

  /**
   * Refuses SECCOMP_FILTER_FLAG_NEW_LISTENER, since a later filter's listener would get the calls
   * first. The kernel answers the same EBUSY, but only while Berm's listener is open.
   */
  private static final DataFile.Row NO_SECOND_LISTENER =
      new DataFile.Row(List.of("seccomp", "317", "277", "16", "0=1", "1&8"), "");

  /** An architecture, with its audit number and its column in the table. */
  public enum Machine {
    X86_64(0xc000003e, 1),
    ARM64(0xc00000b7, 2);

    final int audit;
    public final int column;

    Machine(int audit, int column) {
      this.audit = audit;
      this.column = column;
    }

    public static Machine current() {
      String name = System.getProperty("os.arch");
      return switch (name) {
        case "amd64" -> X86_64;
        case "aarch64" -> ARM64;
        default ->
            throw new BermException(
                "Berm has no system call filter for " + name + "; use an x86-64 or ARM64 machine");
      };
    }
  }

  private SeccompFilter() {}

  /** Kills calls of other architectures, and leaves the number loaded. */
  private static List<Bpf> begin(Machine machine) {
    List<Bpf> program = new ArrayList<>();
    program.add(new Bpf(Bpf.LOAD_WORD, ARCHITECTURE));
    program.add(new Bpf(Bpf.JUMP_IF_EQUAL, 1, 0, machine.audit));
    program.add(new Bpf(Bpf.RETURN, KILL_PROCESS));
    program.add(new Bpf(Bpf.LOAD_WORD, NUMBER));
    program.add(new Bpf(Bpf.JUMP_IF_EQUAL, 2, 0, CANCELLED));
    program.add(new Bpf(Bpf.JUMP_IF_AT_LEAST, 0, 1, FIRST_X32_CALL));
    program.add(new Bpf(Bpf.RETURN, KILL_PROCESS));
    return program;
  }

  /**
   * Has the first process drop its privileges, and apply the filter and any Landlock rules.
   *
   * @param more further rows like those of filter.txt
   */
  public static void apply(
      ControlChannel init, Machine machine, boolean keepAffinity, List<DataFile.Row> more)
      throws IOException {
    List<Object> request = new ArrayList<>(List.of("confine"));
    compile(machine, keepAffinity, Set.of(), more).forEach(step -> request.add(step.packed()));
    init.ask(List.of(), request.toArray());
  }

  /** Leaves out the rows of filter.txt for the calls in {@code without}. */
  public static List<Bpf> compile(
      Machine machine, boolean keepAffinity, Set<String> without, List<DataFile.Row> more) {
    List<Bpf> program = begin(machine);
    List<DataFile.Row> rows = new ArrayList<>(DataFile.rows(SeccompFilter.class, "filter.txt"));
    rows.removeIf(row -> without.contains(row.word(0)));
    rows.addAll(more);
    if (keepAffinity) {
      rows.add(KEEP_AFFINITY);
    }
    appendAll(rows, machine, program);
    program.add(new Bpf(Bpf.JUMP_IF_EQUAL, 2, 0, CANCELLED));
    program.add(new Bpf(Bpf.JUMP_IF_AT_LEAST, 0, 1, LAST_REVIEWED + 1));
    program.add(new Bpf(Bpf.RETURN, FAIL | Errno.ENOSYS));
    program.add(new Bpf(Bpf.RETURN, ALLOW));
    return program;
  }

  private static void appendAll(List<DataFile.Row> rows, Machine machine, List<Bpf> program) {
    for (DataFile.Row row : rows) {
      if (!row.word(machine.column).equals("-")) {
        append(row, Integer.parseInt(row.word(machine.column)), program);
      }
    }
  }

  /** The numbers that these calls of intercepted.txt have on a machine, with their names. */
  public static Map<Integer, String> numbers(Machine machine, Set<String> calls) {
    Map<Integer, String> numbers = new TreeMap<>();
    if (calls.isEmpty()) {
      return numbers;
    }
    Set<String> unknown = new TreeSet<>(calls);
    for (DataFile.Row row : DataFile.rows(SeccompFilter.class, "intercepted.txt")) {
      if (unknown.remove(row.word(0)) && !row.word(machine.column).equals("-")) {
        numbers.put(Integer.parseInt(row.word(machine.column)), row.word(0));
      }
    }
    if (!unknown.isEmpty()) {
      throw new IllegalArgumentException("intercepted.txt lacks " + unknown);
    }
    return numbers;
  }

  /** A second filter, which hands the gate's calls and these others to its listener. */
  public static List<Bpf> intercepting(
      Machine machine, List<DataFile.Row> gated, Set<Integer> numbers) {
    List<Bpf> program = begin(machine);
    appendAll(gated, machine, program);
    for (DataFile.Row row :
        numbers.isEmpty()
            ? List.<DataFile.Row>of()
            : DataFile.rows(SeccompFilter.class, "intercepted.txt")) {
      String word = row.word(machine.column);
      if (word.equals("-") || !numbers.contains(Integer.parseInt(word))) {
        continue;
      }
      boolean always = row.from(3).isEmpty();
      program.add(new Bpf(Bpf.JUMP_IF_EQUAL, 0, always ? 1 : 4, Integer.parseInt(word)));
      if (!always) {
        String unless = row.word(3);
        program.add(new Bpf(Bpf.LOAD_WORD, ARGUMENTS + 8 * (unless.charAt(0) - '0')));
        int value = Integer.decode(unless.substring(2));
        program.add(
            switch (unless.charAt(1)) {
              case '&' -> new Bpf(Bpf.JUMP_IF_ANY_BIT, 0, 1, value);
              case '=' -> new Bpf(Bpf.JUMP_IF_EQUAL, 0, 1, value);
              default -> new Bpf(Bpf.JUMP_IF_EQUAL, 1, 0, value);
            });
        program.add(new Bpf(Bpf.RETURN, ALLOW));
      }
      program.add(new Bpf(Bpf.RETURN, NOTIFY));
    }
    append(NO_SECOND_LISTENER, Integer.parseInt(NO_SECOND_LISTENER.word(machine.column)), program);
    program.add(new Bpf(Bpf.RETURN, ALLOW));
    return program;
  }

  /** Each row starts and ends with the call's number loaded. */
  private static void append(DataFile.Row row, int number, List<Bpf> program) {
    List<String> conditions = row.from(4);
    int toEnd = 2 * conditions.size() + 1;
    program.add(new Bpf(Bpf.JUMP_IF_EQUAL, 0, toEnd, number));
    for (String condition : conditions) {
      toEnd -= 2;
      int value = Long.decode(condition.substring(2)).intValue();
      program.add(new Bpf(Bpf.LOAD_WORD, ARGUMENTS + 8 * (condition.charAt(0) - '0')));
      program.add(
          switch (condition.charAt(1)) {
            case '=' -> new Bpf(Bpf.JUMP_IF_EQUAL, 0, toEnd, value);
            case '!' -> new Bpf(Bpf.JUMP_IF_EQUAL, toEnd, 0, value);
            case '&' -> new Bpf(Bpf.JUMP_IF_ANY_BIT, 0, toEnd, value);
            case '>' -> new Bpf(Bpf.JUMP_IF_AT_LEAST, 0, toEnd, value);
            case '<' -> new Bpf(Bpf.JUMP_IF_AT_LEAST, toEnd, 0, value + 1);
            case '~' -> new Bpf(Bpf.JUMP_IF_ANY_BIT, toEnd, 0, value);
            default -> throw new IllegalStateException(condition);
          });
    }
    String action = row.word(3);
    program.add(
        new Bpf(Bpf.RETURN, action.equals("gate") ? NOTIFY : FAIL | Integer.parseInt(action)));
    if (!conditions.isEmpty()) {
      program.add(new Bpf(Bpf.LOAD_WORD, NUMBER));
    }
  }
}
