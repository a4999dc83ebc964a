package dev.berm.learn;

import dev.berm.BermException;
import dev.berm.audit.PastRun;
import dev.berm.changes.Held;
import dev.berm.host.Project;
import dev.berm.run.Outcome;
import dev.berm.run.Run;
import dev.berm.run.Setup;
import dev.berm.settings.Key;
import dev.berm.settings.Layer;
import dev.berm.settings.Layers;
import dev.berm.settings.Limit;
import dev.berm.settings.NetworkMode;
import dev.berm.settings.Rule;
import dev.berm.settings.Setting;
import dev.berm.sys.Errno;
import dev.berm.trace.Tracer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** Runs the command again and again: traced, under review, and each time from a fresh state. */
final class Rounds implements AutoCloseable {
  private final Setup base;
  private final List<String> command;
  private final Screen screen;
  private final Consumer<String> say;
  private final Scratch scratch;
  private final Input input;
  private final Set<String> said = new HashSet<>();

  Rounds(Setup base, List<String> command, Screen screen, Consumer<String> say) {
    this.base = base;
    this.command = command;
    this.screen = screen;
    this.say = say;
    this.scratch = Scratch.take(base.project());
    this.input = new Input(base.project());
  }

  /** The round's changes stay held only if it succeeded. */
  Round run(Set<Grant> grants) {
    Setup setup = setupWith(grants);
    scratch.clear();
    Round round;
    try (Interlude _ = new Interlude(input)) {
      round = execute(setup, Set.copyOf(grants));
    } catch (Errno e) {
      throw new BermException("redirect the command's streams", e, "check that all three are open");
    } finally {
      scratch.clear();
    }
    input.requireWhole();
    if (round.status() != 0 || round.cutShort()) {
      discard(round);
    }
    return round;
  }

  private Round execute(Setup setup, Set<Grant> grants) {
    try {
      Outcome outcome = Run.execute(setup, command, Optional.empty(), true, this::warn);
      outcome.failures().forEach(say);
      for (Limit limit : outcome.reached()) {
        say.accept("the round reached its " + limit.key().word() + " limit of " + limit.written());
      }
      Evidence evidence = new Evidence(setup, PastRun.of(base.host(), outcome.id()));
      return new Round(outcome.id(), grants, outcome.status(), outcome.cutShort(), evidence);
    } catch (BermException e) {
      if (e.status() == BermException.REFUSED) {
        throw e;
      }
      // The program could not be started, which a grant may cure like any other failure.
      say.accept(e.getMessage());
      PastRun log = latestLog(setup).orElseThrow(() -> e);
      return new Round(log.id(), grants, e.status(), false, new Evidence(setup, log));
    }
  }

  /** Other runs may have started since, but none with this private home. */
  private static Optional<PastRun> latestLog(Setup setup) {
    String project = setup.project().root().toString();
    String home = setup.project().privateHome().toString();
    return PastRun.all(setup.host()).stream()
        .filter(run -> project.equals(run.start().get("project")))
        .filter(run -> {
          AtomicBoolean own = new AtomicBoolean();
          run.read(
              event -> own.compareAndSet(false, home.equals(event.get("home"))),
              _ -> {},
              () -> false);
          return own.get();
        })
        .findFirst();
  }

  /** Each round would say the same, and advise on changes that are about to be discarded. */
  private void warn(String message) {
    if (!message.startsWith("holding ")
        && !message.equals("the run changed nothing")
        && said.add(message)) {
      say.accept(message);
    }
  }

  private Setup setupWith(Set<Grant> grants) {
    Layers layers = base.policy().layers();
    List<Setting> settings = new ArrayList<>(layers.settings());
    settings.removeIf(setting -> setting.key() == Key.DIRECT); // it would reach the host
    settings.add(Setting.flag(Key.REVIEW, "true"));
    for (Grant grant : grants) {
      settings.add(onTrial(grant.key(), grant.value()));
      screen
          .of(grant)
          .credentials()
          .forEach(path -> settings.add(onTrial(Key.HIDE, path.toString())));
    }
    Project project = base.project();
    return Setup.of(
        base.host(),
        new Project(project.root(), project.projects(), Optional.of(scratch.folder())),
        withoutQuestions(base, settings));
  }

  /** Layers with these settings, in which an unlisted host is refused and not asked about. */
  static Layers withoutQuestions(Setup base, List<Setting> settings) {
    List<Setting> all = new ArrayList<>(settings);
    if (base.policy().network().mode() == NetworkMode.ASK) {
      all.add(Setting.flag(Key.MODE, NetworkMode.LISTED.toString()));
    }
    return base.policy().layers().with(all);
  }

  /** It ranks as it will in a policy file. */
  private static Setting onTrial(Key key, String value) {
    return new Setting(key, value, new Rule(key.line(value), Layer.POLICY_FILE, Tracer.ON_TRIAL));
  }

  /** Drops the changes that a round holds. */
  void discard(Round round) {
    if (!Held.runs(base.project(), round.id()).isEmpty()) {
      try (Held held = Held.open(base.project(), round.id())) {
        held.delete();
      } catch (IOException e) {
        throw new BermException(
            "discard the changes of run " + round.id(), e, "run: berm prune --unapplied");
      }
    }
  }

  @Override
  public void close() {
    input.close();
    scratch.close();
  }
}
