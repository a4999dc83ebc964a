package dev.berm.git.filter;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.ShellTokenizer;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * The files that a command line in git's config runs: its programs, and the scripts that it gives
 * to interpreters. Other arguments are data. What a script loads in turn is not followed.
 */
final class CommandScripts {
  private static final int MAX_DEPTH = 4;

  /** Words that come before the program. */
  private static final Set<String> PREFIXES =
      words(
          "! { if then elif else while until do command exec env time nice nohup timeout xargs sudo"
              + " uv uvx poetry pipenv pdm pixi bundle npx pnpm yarn bunx mise run --");

  private static final Set<String> SHELLS = words("sh bash dash zsh ksh fish");

  /** Each runs its first operand. */
  private static final Set<String> INTERPRETERS =
      words(
          ". source python pypy node nodejs deno bun tsx ts-node ruby perl php lua luajit Rscript"
              + " julia pwsh tclsh java groovy kotlin swift elixir escript go");

  /** Each runs the file after -f. */
  private static final Set<String> FILTERS = words("awk gawk mawk sed jq make");

  /** An interpreter's options whose value is program text, and those whose value it loads. */
  private static final Set<String> INLINE = words("-c -e -E --eval");

  private static final Set<String> PRELOAD = words("-r --require --import --loader");

  private static final List<String> WORK_TREE =
      List.of(
          "$(git rev-parse --show-toplevel)",
          "`git rev-parse --show-toplevel`",
          "$(pwd)",
          "${PWD}",
          "$PWD",
          "${GIT_WORK_TREE}",
          "$GIT_WORK_TREE");

  private final HostEnvironment host;
  private final FilePath workTree;
  private final List<ResolvedPath> found = new ArrayList<>();
  private FilePath folder;

  private CommandScripts(HostEnvironment host, FilePath workTree) {
    this.host = host;
    this.workTree = workTree;
    this.folder = workTree;
  }

  /** Git starts such commands at the top of the work tree. */
  static List<ResolvedPath> of(HostEnvironment host, FilePath workTree, String line) {
    CommandScripts scripts = new CommandScripts(host, workTree);
    String plain = line.replace("${HOME}", "~").replace("$HOME", "~");
    for (String spelling : WORK_TREE) {
      plain = plain.replace(spelling, ".");
    }
    scripts.addLine(plain, 0);
    if (line.startsWith("/") && line.contains(" ") && Stat.exists(FilePath.of(line))) {
      scripts.add(line); // some keys, such as gpg.program, name a program that no shell splits
    }
    return scripts.found;
  }

  private void addLine(String line, int depth) {
    for (List<String> words : ShellTokenizer.commands(line)) {
      int start = 0;
      while (start < words.size() && comesBeforeProgram(words.get(start))) {
        start++;
      }
      if (start < words.size()) {
        addCommand(words.get(start), words.subList(start + 1, words.size()), depth);
      }
    }
  }

  private static boolean comesBeforeProgram(String word) {
    return PREFIXES.contains(word)
        || word.endsWith("/bin/env")
        || word.startsWith("-")
        || word.contains("=")
        || (Character.isDigit(word.charAt(0)) && !word.contains("/"));
  }

  private void addCommand(String program, List<String> arguments, int depth) {
    String name = withoutVersion(program.substring(program.lastIndexOf('/') + 1));
    if (program.contains("/")) {
      add(program);
    } else {
      addFromSearchPath(program);
    }
    if (name.equals("cd") && !arguments.isEmpty() && isLiteral(arguments.getFirst())) {
      folder = ResolvedPath.of(folder, host.expand(arguments.getFirst())).real();
    } else if (SHELLS.contains(name) || INTERPRETERS.contains(name)) {
      addScript(name, arguments, depth);
    } else if (FILTERS.contains(name)) {
      for (int i = 1; i < arguments.size(); i++) {
        if (arguments.get(i - 1).equals("-f")) {
          add(arguments.get(i));
        }
      }
    } else if (!program.contains("/") && Stat.is(folder.resolve(program), Stat.Kind.FILE)) {
      addIfScript(program); // as in "uv run check.py"
    }
  }

  private void addScript(String interpreter, List<String> arguments, int depth) {
    boolean shell = SHELLS.contains(interpreter);
    for (int i = 0; i < arguments.size(); i++) {
      String word = arguments.get(i);
      String next = i + 1 < arguments.size() ? arguments.get(i + 1) : "";
      if (shell && word.startsWith("-") && !word.startsWith("--") && word.endsWith("c")) {
        if (depth < MAX_DEPTH) {
          addLine(next, depth + 1);
        }
        return;
      } else if (!shell && INLINE.contains(word)) {
        return;
      } else if (word.equals("-m") && interpreter.startsWith("py")) {
        addModule(next.replace('.', '/'));
        return;
      } else if (!shell && PRELOAD.contains(word)) {
        addIfScript(next);
        i++;
      } else if (!word.startsWith("-") && !word.contains("=") && addIfScript(word)) {
        return;
      }
    }
  }

  /** Python looks in the current folder first, so a module that is absent could be planted. */
  private void addModule(String module) {
    add(module + ".py");
    add(module + "/__main__.py");
    add(module + "/__init__.py");
  }

  /** A bare word that names no file is a subcommand or an option's value. */
  private boolean addIfScript(String word) {
    boolean isScript =
        word.contains("/") || word.contains(".") || Stat.is(folder.resolve(word), Stat.Kind.FILE);
    return isScript && add(word);
  }

  /** Only the work tree's own folders, such as a virtual environment's, are of interest. */
  private void addFromSearchPath(String program) {
    for (FilePath programs : host.searchPath()) {
      if (programs.within(workTree) && Stat.exists(programs.resolve(program))) {
        add(programs.resolve(program).toString());
      }
    }
  }

  private boolean add(String path) {
    if (!isLiteral(path)) {
      return true;
    }
    ResolvedPath resolved = ResolvedPath.of(folder, host.expand(path));
    boolean isFolder = Stat.isFolder(resolved.real());
    if (!isFolder) {
      found.add(resolved);
    }
    return !isFolder;
  }

  /** Git fills in %f and the like, and the shell does the rest. */
  private static boolean isLiteral(String word) {
    return word.chars().noneMatch(c -> "$%*?\0".indexOf(c) >= 0);
  }

  private static String withoutVersion(String name) {
    int end = name.length();
    while (end > 1 && "0123456789.".indexOf(name.charAt(end - 1)) >= 0) {
      end--;
    }
    return name.substring(0, end);
  }

  private static Set<String> words(String text) {
    return Set.of(text.split(" "));
  }
}
