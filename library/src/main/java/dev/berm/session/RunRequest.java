package dev.berm.session;

import dev.berm.config.AgentFolderOptions;
import dev.berm.config.MergedSettings;
import dev.berm.config.OptionWord;
import dev.berm.config.PolicyKey;
import dev.berm.config.Profiles;
import dev.berm.config.Setting;
import dev.berm.core.rules.SettingSource;
import dev.berm.git.worktree.WorkTrees;
import dev.berm.os.Diagnostics;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What the user asked of a run, on the command line or through the API.
 *
 * @param workTree names the git work tree, and its branch, that the run gets in place of the
 *     project
 * @param flags the settings that apply on top of all policy files
 * @param continued names the held changes to continue on; an empty name means the latest
 * @param command may select a profile; empty for a live sandbox
 * @param resolved replaces the project, the policy files and the flags
 */
public record RunRequest(
    Optional<String> project,
    Optional<String> workTree,
    List<String> policyFiles,
    List<Setting> flags,
    Optional<String> continued,
    boolean trace,
    List<String> command,
    Optional<ResolvedPolicy> resolved) {
  public static final String PROJECT = "--project";
  public static final String WORK_TREE = "--worktree";
  public static final String POLICY = "--policy";
  public static final String CONTINUE = "--continue";
  public static final String TRACE = "--trace";

  public static final RunRequest EMPTY = of(Optional.empty());

  /** For a server and {@code berm learn}, which make their policies themselves. */
  public static RunRequest of(ResolvedPolicy resolved) {
    return of(Optional.of(resolved));
  }

  private static RunRequest of(Optional<ResolvedPolicy> resolved) {
    return new RunRequest(
        Optional.empty(),
        Optional.empty(),
        List.of(),
        List.of(),
        Optional.empty(),
        false,
        List.of(),
        resolved);
  }

  public RunRequest with(OptionWord option) {
    String value = option.value().orElse("");
    return switch (option.flag()) {
      case PROJECT -> in(value);
      case WORK_TREE ->
          new RunRequest(
              project, Optional.of(value), policyFiles, flags, continued, trace, command, resolved);
      case POLICY ->
          new RunRequest(
              project,
              workTree,
              plus(policyFiles, List.of(value)),
              flags,
              continued,
              trace,
              command,
              resolved);
      case CONTINUE ->
          new RunRequest(
                  project,
                  workTree,
                  policyFiles,
                  flags,
                  Optional.of(value),
                  trace,
                  command,
                  resolved)
              .with(List.of(Setting.flag(PolicyKey.REVIEW, "true")));
      case TRACE -> {
        option.requireNoValue();
        yield traced();
      }
      default -> with(List.of(Setting.option(option)));
    };
  }

  public RunRequest with(List<Setting> settings) {
    return new RunRequest(
        project, workTree, policyFiles, plus(flags, settings), continued, trace, command, resolved);
  }

  public RunRequest traced() {
    return new RunRequest(
        project, workTree, policyFiles, flags, continued, true, command, resolved);
  }

  public RunRequest in(String folder) {
    return new RunRequest(
        Optional.of(folder), workTree, policyFiles, flags, continued, trace, command, resolved);
  }

  public RunRequest running(List<String> words) {
    return new RunRequest(project, workTree, policyFiles, flags, continued, trace, words, resolved);
  }

  /** The options of {@code berm run} that make this request, unless no command line can. */
  public Optional<List<String>> options() {
    List<String> words = new ArrayList<>();
    project.ifPresent(_ -> words.addAll(option(PROJECT, project)));
    workTree.ifPresent(_ -> words.addAll(option(WORK_TREE, workTree)));
    policyFiles.forEach(file -> words.addAll(option(POLICY, Optional.of(file))));
    for (Setting flag : flags) {
      if (flag.rule().layer() != SettingSource.FLAG) {
        return Optional.empty();
      }
      words.addAll(
          option(flag.key().flag(), Optional.of(flag.value()).filter(_ -> !flag.key().isSwitch())));
    }
    continued.ifPresent(name -> words.add(name.isEmpty() ? CONTINUE : CONTINUE + "=" + name));
    if (trace) {
      words.add(TRACE);
    }
    return Optional.<List<String>>of(words).filter(_ -> resolved.isEmpty());
  }

  /** One option as words. A value that looks like an option must be joined to its flag. */
  public static List<String> option(String flag, Optional<String> value) {
    return value.isEmpty() || value.get().startsWith("-")
        ? List.of(new OptionWord(flag, value).toString())
        : List.of(flag, value.get());
  }

  /** Makes the work tree, if the request names one that is missing. */
  Project findProject(HostEnvironment host, Diagnostics diagnostics) {
    Project found = Project.find(host, project);
    return workTree.isEmpty() ? found : WorkTreeRun.project(host, found, this, diagnostics);
  }

  /** For a question about the policy, which must make no work tree and no branch. */
  Project findExistingProject(HostEnvironment host) {
    Project found = Project.find(host, project);
    return workTree.isEmpty() ? found : WorkTrees.existing(host, found, workTree.get());
  }

  /** The surroundings for the policy: in a work tree, as if the user had changed into it. */
  HostEnvironment hostIn(HostEnvironment host, Project in) {
    return workTree.isEmpty()
        ? host
        : WorkTreeRun.changeInto(host, Project.locate(host, project), in.root());
  }

  /** Reads the policy files and profiles. The caller must check that they are trusted. */
  MergedSettings loadSettings(HostEnvironment host, Project in) {
    FormerProjects.recordIfNew(host, in);
    List<Setting> all = new ArrayList<>(flags);
    if (!command.isEmpty()) {
      new Profiles(host).selectedBy(command.getFirst()).ifPresent(all::addFirst);
      all.addAll(AgentFolderOptions.grants(host, in.root(), command));
    }
    return MergedSettings.read(host, in, policyFiles, all);
  }

  private static <T> List<T> plus(List<T> first, List<T> more) {
    List<T> all = new ArrayList<>(first);
    all.addAll(more);
    return List.copyOf(all);
  }
}
