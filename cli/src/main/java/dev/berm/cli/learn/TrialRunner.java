package dev.berm.cli.learn;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.session.ForegroundCommand;
import dev.berm.session.ResolvedPolicy;
import dev.berm.session.RunRequest;
import dev.berm.session.RunResult;
import dev.berm.session.Session;
import dev.berm.session.trace.Tracer;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import dev.berm.workspace.overlay.ChangeStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/** Runs the command again and again: traced, under review, and each time from a fresh state. */
final class TrialRunner implements AutoCloseable {
  final ResolvedPolicy base;
  final ProposalFilter filter;
  final Diagnostics diagnostics;
  private final List<String> command;
  private final RunFolder folder;
  private final TrialStreams streams;
  private final Set<String> messages = new HashSet<>();

  TrialRunner(
      ResolvedPolicy base, List<String> command, ProposalFilter filter, Diagnostics diagnostics) {
    this.base = base;
    this.command = command;
    this.filter = filter;
    this.diagnostics = diagnostics;
    this.folder = new RunFolder(base.project().state().child("learning"));
    this.streams = new TrialStreams(base.project());
  }

  /** The round's changes stay held only if it succeeded. */
  Trial run(Set<Grant> grants) {
    ResolvedPolicy resolved = setupWith(grants);
    clearRound();
    Trial trial;
    try {
      trial = streams.during(() -> execute(resolved, Set.copyOf(grants)));
    } catch (Errno e) {
      throw new BermException("redirect the command's streams", e, "check that all three are open");
    } finally {
      clearRound();
    }
    streams.requireWhole();
    if (trial.status() != 0 || trial.cutShort()) {
      discard(trial);
    }
    return trial;
  }

  private Trial execute(ResolvedPolicy resolved, Set<Grant> grants) {
    try {
      RunRequest request = RunRequest.of(resolved).traced().running(command);
      RunResult result = Session.run(resolved.host(), request, ForegroundCommand::new, this::warn);
      result.failures().forEach(diagnostics::report);
      for (Limit limit : result.reached()) {
        diagnostics.report(
            "the round reached its " + limit.kind().word() + " limit of " + limit.written());
      }
      ObservedAccesses accesses =
          new ObservedAccesses(resolved, RunLog.of(base.host(), result.id()));
      return new Trial(result.id(), grants, result.status(), result.cutShort(), accesses);
    } catch (BermException e) {
      if (e.status() == BermException.REFUSED) {
        throw e;
      }
      // The program could not be started, which a grant may cure like any other failure.
      diagnostics.report(e.getMessage());
      RunLog log = latestLog(resolved).orElseThrow(() -> e);
      return new Trial(log.id(), grants, e.status(), false, new ObservedAccesses(resolved, log));
    }
  }

  /** Other runs may have started since, but none with this private home. */
  private static Optional<RunLog> latestLog(ResolvedPolicy resolved) {
    String home = resolved.project().privateHome().toString();
    return RunLog.all(resolved.host()).stream()
        .filter(run -> run.isOf(resolved.project().root()))
        .filter(run -> {
          AtomicBoolean own = new AtomicBoolean();
          run.read(event -> own.compareAndSet(false, home.equals(event.get("home"))));
          return own.get();
        })
        .findFirst();
  }

  /** Drops repeated messages, and advice on held changes that are about to be discarded. */
  private void warn(String message) {
    if (!message.startsWith("holding ")
        && !message.equals("the run changed nothing")
        && messages.add(message)) {
      diagnostics.report(message);
    }
  }

  private ResolvedPolicy setupWith(Set<Grant> grants) {
    List<Setting> settings = new ArrayList<>(base.policy().settings().all());
    settings.removeIf(setting -> setting.key() == PolicyKey.DIRECT); // it would reach the host
    settings.add(Setting.flag(PolicyKey.REVIEW, "true"));
    for (Grant grant : grants) {
      settings.add(onTrial(grant.key(), grant.value()));
      for (FilePath path : filter.of(grant).credentials()) {
        settings.add(onTrial(PolicyKey.HIDE, path.toString()));
      }
    }
    Project project = base.project();
    return ResolvedPolicy.of(
        base.host(), project.withScratch(roundFolder()), withoutQuestions(base, settings));
  }

  /** Merged settings in which an unlisted host is refused without a question. */
  static MergedSettings withoutQuestions(ResolvedPolicy base, List<Setting> settings) {
    List<Setting> all = new ArrayList<>(settings);
    if (base.policy().network().mode() == NetworkMode.ASK) {
      all.add(Setting.flag(PolicyKey.MODE, NetworkMode.LISTED.toString()));
    }
    return base.policy().settings().with(all);
  }

  /** A setting with the precedence that it will have in a policy file. */
  private static Setting onTrial(PolicyKey key, String value) {
    return new Setting(
        key, value, new RuleSource(key.line(value), SettingSource.POLICY_FILE, Tracer.ON_TRIAL));
  }

  /** Drops the changes that a round holds. */
  void discard(Trial trial) {
    if (!ChangeStore.runs(base.project(), trial.id()).isEmpty()) {
      try (ChangeStore store = ChangeStore.open(base.project(), trial.id())) {
        store.delete();
      } catch (IOException e) {
        throw new BermException(
            "discard the changes of run " + trial.id(), e, "run: berm prune --unapplied");
      }
    }
  }

  @Override
  public void close() {
    streams.close();
    folder.close();
  }

  /** Holds the private home and cache layers of one round. */
  private FilePath roundFolder() {
    return folder.path().child("round");
  }

  private void clearRound() {
    try {
      NoFollowDirs.removeTree(roundFolder());
    } catch (Errno e) {
      throw new BermException("empty " + roundFolder(), e, "check its permissions");
    }
  }
}
