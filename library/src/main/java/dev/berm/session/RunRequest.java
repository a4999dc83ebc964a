package dev.berm.session;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Profiles;
import dev.berm.config.Setting;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What the user asked of a run, on the command line or through the API.
 *
 * @param flags the settings that apply on top of all policy files
 * @param continued names the held changes to continue on; an empty name means the latest
 * @param command may select a profile; empty for a live sandbox
 */
public record RunRequest(
    Optional<String> project,
    List<String> policyFiles,
    List<Setting> flags,
    Optional<String> continued,
    boolean trace,
    List<String> command) {
  public static final String PROJECT = "--project";
  public static final String POLICY = "--policy";
  public static final String CONTINUE = "--continue";
  public static final String TRACE = "--trace";

  public static final RunRequest EMPTY =
      new RunRequest(Optional.empty(), List.of(), List.of(), Optional.empty(), false, List.of());

  /** Parses an option that is given as one word, such as {@code --memory=4G}, and adds it. */
  public RunRequest with(String word) {
    int equals = word.indexOf('=');
    String flag = equals < 0 ? word : word.substring(0, equals);
    String value = equals < 0 ? "" : word.substring(equals + 1);
    return switch (flag) {
      case PROJECT -> in(value);
      case POLICY ->
          new RunRequest(
              project, plus(policyFiles, List.of(value)), flags, continued, trace, command);
      case CONTINUE ->
          new RunRequest(project, policyFiles, flags, Optional.of(value), trace, command)
              .with(PolicyKey.REVIEW.flag());
      case TRACE -> {
        if (equals >= 0) {
          throw new BermException(TRACE + " takes no value; write it alone");
        }
        yield new RunRequest(project, policyFiles, flags, continued, true, command);
      }
      default ->
          with(List.of(Setting.option(flag, equals < 0 ? Optional.empty() : Optional.of(value))));
    };
  }

  public RunRequest with(List<Setting> settings) {
    return new RunRequest(project, policyFiles, plus(flags, settings), continued, trace, command);
  }

  public RunRequest in(String folder) {
    return new RunRequest(Optional.of(folder), policyFiles, flags, continued, trace, command);
  }

  public RunRequest running(List<String> words) {
    return new RunRequest(project, policyFiles, flags, continued, trace, words);
  }

  /**
   * Reads the policy files and profiles. Trust is checked here, before a backend or a toolchain
   * runs any program outside the sandbox.
   */
  MergedSettings loadTrustedSettings(HostEnvironment host, Project in) {
    FormerProjects.recordIfNew(host, in);
    List<Setting> all = new ArrayList<>(flags);
    if (!command.isEmpty()) {
      new Profiles(host).selectedBy(command.getFirst()).ifPresent(all::addFirst);
    }
    MergedSettings settings = MergedSettings.read(host, in, policyFiles, all);
    settings.requireTrust(in);
    return settings;
  }

  /** The full name of the held changes that {@code --continue} means. */
  public Optional<String> heldChanges(Project in) {
    return continued.map(
        run -> run.isEmpty() ? ChangeStoreLookup.latest(in) : ChangeStoreLookup.find(in, run));
  }

  private static <T> List<T> plus(List<T> first, List<T> more) {
    List<T> all = new ArrayList<>(first);
    all.addAll(more);
    return List.copyOf(all);
  }
}
