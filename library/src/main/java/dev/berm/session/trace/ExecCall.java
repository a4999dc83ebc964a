package dev.berm.session.trace;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.os.PathArgument;
import dev.berm.os.SeccompNotification;
import dev.berm.policy.CommandRules;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * A program that a process asks to start.
 *
 * @param program where it really is, as the sandbox sees it
 * @param names what it is called: in the call, at the end of its links, and in its first word
 */
record ExecCall(FilePath program, List<String> names, List<String> words, FilePath folder) {
  static final Set<String> CALLS = Set.of("execve", "execveat");

  static PathArgument path(String name, SeccompNotification call) throws Errno {
    return name.equals("execve") ? PathArgument.read(call, 0) : PathArgument.readAt(call, 1);
  }

  static ExecCall read(String name, PathArgument path, FilePath program) throws Errno {
    SeccompNotification call = path.call();
    List<String> words = call.words(call.argument(name.equals("execve") ? 1 : 2));
    List<String> names =
        new ArrayList<>(List.of(CommandRules.lastName(path.text()), program.name()));
    if (!words.isEmpty()) {
      names.add(CommandRules.lastName(words.getFirst()));
    }
    return new ExecCall(program, names, words, call.locate("cwd"));
  }

  List<String> arguments() {
    return words.subList(Math.min(1, words.size()), words.size());
  }
}
