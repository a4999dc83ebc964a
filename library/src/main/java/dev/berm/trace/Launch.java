package dev.berm.trace;

import dev.berm.policy.CommandRules;
import dev.berm.sys.CallerPath;
import dev.berm.sys.Errno;
import dev.berm.sys.WaitingCall;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * A program that a process asks to start.
 *
 * @param program where it really is, as the sandbox sees it
 * @param names what it is called: in the call, at the end of its links, and in its first word
 */
record Launch(FilePath program, List<String> names, List<String> words, FilePath folder) {
  static final Set<String> CALLS = Set.of("execve", "execveat");

  static CallerPath path(String name, WaitingCall call) throws Errno {
    return name.equals("execve") ? CallerPath.read(call, 0) : CallerPath.readAt(call, 1);
  }

  static Launch read(String name, CallerPath path, FilePath program) throws Errno {
    WaitingCall call = path.call();
    List<String> words = call.words(call.argument(name.equals("execve") ? 1 : 2));
    List<String> names =
        new ArrayList<>(List.of(CommandRules.lastName(path.text()), program.name()));
    if (!words.isEmpty()) {
      names.add(CommandRules.lastName(words.getFirst()));
    }
    return new Launch(program, names, words, call.locate("cwd"));
  }

  List<String> arguments() {
    return words.subList(Math.min(1, words.size()), words.size());
  }
}
