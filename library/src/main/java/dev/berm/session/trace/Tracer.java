package dev.berm.session.trace;

import dev.berm.audit.AuditLog;
import dev.berm.audit.RefusalFile;
import dev.berm.audit.RemedyText;
import dev.berm.backend.ShellRestarts;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.NotifyingProcess;
import dev.berm.os.PathArgument;
import dev.berm.os.ProcessRoot;
import dev.berm.os.SeccompNotification;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.secret.SecretStore;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Watches execve and, when tracing, file system calls, through seccomp notifications. A caller can
 * change its arguments after they were read, so this only records and guards against mistakes. The
 * mounts enforce. It lets each call continue: making the call for the caller would show the result,
 * but would make this class part of the boundary.
 */
public final class Tracer implements SyscallInterceptor.Handler, AutoCloseable {
  /** The rule source of grants that berm learn is trying. Reads under them are logged too. */
  public static final String ON_TRIAL = "berm learn";

  /** It holds the first folder of PATH, where most searches find nothing. */
  private static final FilePath BERMS_FOLDER = FilePath.of("/.berm");

  private final EffectivePolicy policy;
  private FileRules rules;
  private Plan plan;
  private final FilePath home;
  private final boolean tracing;
  private final SecretStore store;
  private final DenialSummary summary = new DenialSummary();
  private final TraceRecorder recorder;
  private final DenyWithMessage message = new DenyWithMessage();
  private @Nullable ProcessRoot root;
  private @Nullable AccessClassifier classifier;
  private boolean started;
  private boolean closed;
  private Optional<RuleSource> startDenial = Optional.empty();
  private String lastDenied = "";

  public Tracer(
      EffectivePolicy policy,
      Plan plan,
      FilePath home,
      boolean tracing,
      AuditLog log,
      SecretStore store,
      RefusalFile refusals) {
    this.policy = policy;
    this.rules = policy.files().rules();
    this.plan = plan;
    this.home = home;
    this.tracing = tracing;
    this.store = store;
    this.recorder = new TraceRecorder(log, store, refusals, summary);
  }

  /** Call this when the grants of the running sandbox have changed. */
  public synchronized void update(FileRules presentRules, Plan presentPlan) {
    rules = presentRules;
    plan = presentPlan;
    classifier = null;
  }

  @Override
  public Set<String> calls() {
    Set<String> calls = new HashSet<>(ExecCall.CALLS);
    if (tracing) {
      calls.addAll(FileCall.NAMES);
      calls.add(ShellRestarts.CALL);
    }
    return calls;
  }

  @Override
  public synchronized boolean takes(String name, SeccompNotification call) {
    boolean isExec = ExecCall.CALLS.contains(name);
    try {
      if (closed) {
        throw new Errno(Errno.EINTR);
      }
      if (root == null) {
        root = new ProcessRoot(call);
      }
      if (classifier == null) {
        classifier = new AccessClassifier(rules, plan, home, root);
      }
      if (isExec) {
        return traceExec(name, call, root, classifier);
      }
      if (name.equals(ShellRestarts.CALL)) {
        ShellRestarts.ask(call);
      } else {
        traceFileCall(name, FileCall.of(name, call), root, classifier);
      }
      return false;
    } catch (Errno e) {
      // On other errors, such as EFAULT, the call continues and the kernel returns the same error.
      boolean unreadable =
          e.number() == Errno.EPERM || e.number() == Errno.EACCES || e.number() == Errno.ENOSYS;
      if (isExec && unreadable && !policy.commands().isEmpty()) {
        message.send(
            call,
            new NotifyingProcess(call),
            "cannot check a command against commands.deny: "
                + e.getMessage()
                + "; check that its caller's program is readable, and that kernel.yama.ptrace_scope is below 2");
        return true;
      }
      return false;
    }
  }

  private void traceFileCall(
      String name, List<FileCall> uses, ProcessRoot root, AccessClassifier classifier)
      throws Errno {
    FileCall use = uses.getFirst();
    if (use.path().text().isEmpty()) {
      return;
    }
    if (classifier.isKnownHarmless(use)) {
      use.skipRepeatedReads(name);
      return;
    }
    SeccompNotification call = use.path().call();
    FilePath path = root.resolve(use.path(), use.followsLink());
    Optional<TracedAccess> first = classifier.classify(use.access(), path);
    if (first.isEmpty()) {
      classifier.noteHarmless(use, path);
      return;
    }
    if (uses.size() == 1) {
      recorder.file(call, first.get(), null);
      return;
    }
    // A rename happens at both of its ends or at neither.
    FilePath to = root.resolve(uses.getLast().path(), false);
    Optional<TracedAccess> second = classifier.classify(uses.getLast().access(), to);
    boolean happens =
        first.get().decision().allowed() && second.isPresent() && second.get().decision().allowed();
    if (happens || !first.get().decision().allowed()) {
      recorder.file(call, first.get(), to);
    }
    if (second.isPresent() && (happens || !second.get().decision().allowed())) {
      recorder.file(call, second.get(), null);
    }
  }

  private boolean traceExec(
      String name, SeccompNotification call, ProcessRoot root, AccessClassifier classifier)
      throws Errno {
    PathArgument path = ExecCall.path(name, call);
    FilePath program = root.resolve(path, true);
    // A program that is run by its descriptor may have been unlinked.
    boolean held =
        path.text().isEmpty() || (Plan.isProcOrDev(program) && !program.within(BERMS_FOLDER));
    if (!held && !isProgram(root.stat(program))) {
      Optional<TracedAccess> hidden =
          tracing ? classifier.classify(AccessKind.EXECUTE, program) : Optional.empty();
      hidden.ifPresent(access -> recorder.file(call, access, null));
      return false; // most often one step of a search along PATH
    }
    ExecCall exec = ExecCall.read(name, path, held ? call.behind(program) : program);
    Optional<RuleSource> rule = policy.commands().forbidding(exec.names(), exec.arguments());
    if (rule.isEmpty()) {
      started = true;
      if (tracing) {
        recorder.exec(new NotifyingProcess(call), exec, rule);
      }
      return false;
    }
    deny(call, exec, rule.get());
    return true;
  }

  private static boolean isProgram(Optional<Stat> stat) {
    return stat.isPresent()
        && stat.get().kind() == Stat.Kind.FILE
        && (stat.get().mode() & 0111) != 0;
  }

  private void deny(SeccompNotification call, ExecCall exec, RuleSource rule) {
    NotifyingProcess process = new NotifyingProcess(call);
    // A shell goes on along PATH, and finds the same program again in /bin.
    String attempt = process.pid() + " " + exec.words().hashCode();
    boolean again = attempt.equals(lastDenied);
    lastDenied = attempt;
    if (!again) {
      recorder.exec(process, exec, Optional.of(rule));
    }
    if (!started) {
      startDenial = Optional.of(rule);
    }
    if (again || !started) {
      call.fail(Errno.EPERM);
    } else {
      message.send(call, process, RemedyText.forAgent("this command", RuleDecision.deny(rule)));
    }
  }

  /** The rule that denied the run's own command, if any. */
  public synchronized Optional<RuleSource> startDenial() {
    return startDenial;
  }

  /** What was refused, with the fix for each, as lines for the user. */
  public synchronized List<String> summary(String run, boolean failed) {
    return summary.lines(run, failed).stream().map(store::replaceWithPlaceholders).toList();
  }

  /** The grants that would lift the refusals of files, without those that are probably harmless. */
  public synchronized List<Remedy> remedies() {
    return summary.remedies();
  }

  public boolean tracesFiles() {
    return tracing;
  }

  /** Closes the descriptor of the sandbox's root, which would keep its mounts alive. */
  @Override
  public synchronized void close() {
    closed = true;
    if (root != null) {
      root.close();
    }
  }
}
