package dev.berm.trace;

import dev.berm.audit.AuditLog;
import dev.berm.backend.Interceptor;
import dev.berm.backend.ShellRestarts;
import dev.berm.plan.Plan;
import dev.berm.policy.Decision;
import dev.berm.secret.Vault;
import dev.berm.settings.Rule;
import dev.berm.sys.Caller;
import dev.berm.sys.CallerPath;
import dev.berm.sys.CallerRoot;
import dev.berm.sys.Errno;
import dev.berm.sys.Stat;
import dev.berm.sys.WaitingCall;
import dev.berm.text.FilePath;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Sees programs start and, when tracing, files being used. A caller can change its arguments after
 * they were read, so this is a record and a guard against mistakes. The mounts do the enforcing.
 */
public final class Tracer implements Interceptor.Handler, AutoCloseable {
  /** Under a grant with this source, reads are logged too, to show what it is used for. */
  public static final String ON_TRIAL = "berm learn";

  private final Plan plan;
  private final FilePath home;
  private final boolean tracing;
  private final Vault vault;
  private final Tally tally = new Tally();
  private final Events events;
  private final Rebuff rebuff = new Rebuff();
  private @Nullable CallerRoot root;
  private @Nullable FileJudge judge;
  private boolean started;
  private boolean closed;
  private Optional<Rule> againstStart = Optional.empty();
  private String lastDenied = "";

  public Tracer(
      Plan plan, FilePath home, boolean tracing, AuditLog log, Vault vault, RefusalFile told) {
    this.plan = plan;
    this.home = home;
    this.tracing = tracing;
    this.vault = vault;
    this.events = new Events(log, vault, told, tally);
  }

  @Override
  public Set<String> calls() {
    Set<String> calls = new HashSet<>(Launch.CALLS);
    if (tracing) {
      calls.addAll(FileCall.NAMES);
      calls.add(ShellRestarts.CALL);
    }
    return calls;
  }

  @Override
  public synchronized boolean takes(String name, WaitingCall call) {
    boolean exec = Launch.CALLS.contains(name);
    try {
      if (closed) {
        throw new Errno(Errno.EINTR);
      }
      if (root == null || judge == null) {
        root = new CallerRoot(call);
        judge = new FileJudge(plan, home, root);
      }
      if (exec) {
        return launch(name, call, root, judge);
      }
      if (name.equals(ShellRestarts.CALL)) {
        ShellRestarts.ask(call);
      } else {
        use(name, FileCall.of(name, call), root, judge);
      }
      return false;
    } catch (Errno e) {
      // For any other fault, such as a bad address, the kernel finds the same and names it.
      boolean unreadable =
          e.number() == Errno.EPERM || e.number() == Errno.EACCES || e.number() == Errno.ENOSYS;
      if (exec && unreadable && !plan.policy().commands().isEmpty()) {
        rebuff.send(
            call,
            new Caller(call),
            "cannot check a command against commands.deny: "
                + e.getMessage()
                + "; check that its caller's program is readable, and that kernel.yama.ptrace_scope is below 2");
        return true;
      }
      return false;
    }
  }

  private void use(String name, List<FileCall> uses, CallerRoot root, FileJudge judge)
      throws Errno {
    FileCall use = uses.getFirst();
    if (use.path().text().isEmpty()) {
      return;
    }
    if (judge.isKnownHarmless(use)) {
      use.passReads(name);
      return;
    }
    WaitingCall call = use.path().call();
    FilePath path = root.resolve(use.path(), use.followsLink());
    Optional<Finding> first = judge.judge(use.access(), path);
    if (first.isEmpty()) {
      judge.noteHarmless(use, path);
      return;
    }
    if (uses.size() == 1) {
      events.file(call, first.get(), null);
      return;
    }
    // A rename happens at both of its ends or at neither.
    FilePath to = root.resolve(uses.getLast().path(), false);
    Optional<Finding> second = judge.judge(uses.getLast().access(), to);
    boolean happens =
        first.get().decision().allowed() && second.isPresent() && second.get().decision().allowed();
    if (happens || !first.get().decision().allowed()) {
      events.file(call, first.get(), to);
    }
    if (second.isPresent() && (happens || !second.get().decision().allowed())) {
      events.file(call, second.get(), null);
    }
  }

  private boolean launch(String name, WaitingCall call, CallerRoot root, FileJudge judge)
      throws Errno {
    CallerPath path = Launch.path(name, call);
    FilePath program = root.resolve(path, true);
    // A program that is held by a descriptor need not have a name any more.
    boolean held = path.text().isEmpty() || Plan.isKernels(program);
    if (!held && !isProgram(root.stat(program))) {
      Optional<Finding> hidden = tracing ? judge.judge(Access.EXECUTE, program) : Optional.empty();
      hidden.ifPresent(finding -> events.file(call, finding, null));
      return false; // most often one step of a search along PATH
    }
    Launch launch = Launch.read(name, path, held ? call.behind(program) : program);
    Optional<Rule> rule = plan.policy().commands().forbidding(launch.names(), launch.arguments());
    if (rule.isEmpty()) {
      started = true;
      if (tracing) {
        events.exec(new Caller(call), launch, rule);
      }
      return false;
    }
    deny(call, launch, rule.get());
    return true;
  }

  private static boolean isProgram(Optional<Stat> stat) {
    return stat.isPresent()
        && stat.get().kind() == Stat.Kind.FILE
        && (stat.get().mode() & 0111) != 0;
  }

  private void deny(WaitingCall call, Launch launch, Rule rule) {
    Caller caller = new Caller(call);
    // A shell goes on along PATH, and finds the same program again in /bin.
    String attempt = caller.pid() + " " + launch.words().hashCode();
    boolean again = attempt.equals(lastDenied);
    lastDenied = attempt;
    if (!again) {
      events.exec(caller, launch, Optional.of(rule));
    }
    if (!started) {
      againstStart = Optional.of(rule);
    }
    if (again || !started) {
      call.fail(Errno.EPERM);
    } else {
      rebuff.send(call, caller, Advice.forAgent("this command", Decision.deny(rule)));
    }
  }

  /** The rule that kept the run's own command from starting. */
  public synchronized Optional<Rule> againstStart() {
    return againstStart;
  }

  /** What was refused, with the fix for each, as lines for the user. */
  public synchronized List<String> summary(String run, boolean failed) {
    return tally.lines(run, failed).stream().map(vault::conceal).toList();
  }

  /** Lets go of the sandbox's root, which would keep its mounts alive. */
  @Override
  public synchronized void close() {
    closed = true;
    if (root != null) {
      root.close();
    }
  }
}
