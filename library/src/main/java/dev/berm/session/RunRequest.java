package dev.berm.session;

import dev.berm.config.Setting;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What the user asked for on the command line. */
public record RunRequest(
    Optional<String> project, List<String> policyFiles, List<Setting> flags, List<String> command) {
  public static RunRequest of(Optional<String> project) {
    return new RunRequest(project, List.of(), List.of(), List.of());
  }

  /** Adds an option as one word, such as {@code --memory=4G}. */
  public RunRequest with(String word) {
    int equals = word.indexOf('=');
    String flag = equals < 0 ? word : word.substring(0, equals);
    Optional<String> value =
        equals < 0 ? Optional.empty() : Optional.of(word.substring(equals + 1));
    return switch (flag) {
      case "--project" -> in(Optional.of(value.orElse("")));
      case "--policy" ->
          new RunRequest(project, plus(policyFiles, List.of(value.orElse(""))), flags, command);
      default -> with(List.of(Setting.option(flag, value)));
    };
  }

  public RunRequest with(List<Setting> settings) {
    return new RunRequest(project, policyFiles, plus(flags, settings), command);
  }

  public RunRequest in(Optional<String> folder) {
    return new RunRequest(folder, policyFiles, flags, command);
  }

  public RunRequest running(List<String> words) {
    return new RunRequest(project, policyFiles, flags, words);
  }

  private static <T> List<T> plus(List<T> first, List<T> more) {
    List<T> all = new ArrayList<>(first);
    all.addAll(more);
    return List.copyOf(all);
  }
}
