package dev.berm.backend.guest;

import dev.berm.BermException;
import dev.berm.audit.RefusalFile;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Variable;
import dev.berm.git.GitLocations;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A plan on a throwaway machine that forbids namespaces. The commands work in the copy itself, so
 * each path gets a prefix, and Landlock stands in for read-only mounts. in_place.c is the other
 * end.
 */
final class InPlaceView {
  static final String NEEDS =
      "without user namespaces, its sandboxes need Landlock and no network at all; with berm serve, use the default backend";

  /**
   * Where the private home is in the copy. Above the project, it would make the grants in it
   * writable, and "rm -r ~/*" would delete the project.
   */
  private static final FilePath HOME = FilePath.of("/.home");

  private static final FilePath OWN = FilePath.of("/.berm");

  private final Plan plan;
  private final RemoteConnection.Login login;

  /** A link to the copy, whose own path is not known until the copy has been sent. */
  private final FilePath alias;

  /** The path of each mount in the copy. */
  private final Map<FilePath, FilePath> places = new HashMap<>();

  private final List<Mount> rules = new ArrayList<>();

  InPlaceView(Plan plan, FilePath home, RemoteConnection.Login login) {
    this.plan = plan;
    this.login = login;
    this.alias = login.home().child("berm");
    for (Mount mount : plan.mounts()) {
      FilePath path = mount.path();
      boolean inHome =
          (mount.kind() == Mount.Kind.PRIVATE && path.equals(home))
              || (!mount.kind().showsHost() && mount.parent().filter(this::isMoved).isPresent());
      places.put(path, inHome ? path.moved(home, HOME) : path);
    }
  }

  private boolean isMoved(Mount mount) {
    return !mount.path().equals(places.get(mount.path()));
  }

  private FilePath place(Mount mount) {
    return places.getOrDefault(mount.path(), mount.path());
  }

  /** What to copy. The home has links to the project and the grants that were mounted in it. */
  Plan toSend() {
    Map<FilePath, Mount> sent = new LinkedHashMap<>();
    for (Mount mount : plan.mounts()) {
      FilePath path = mount.path();
      Optional<Mount> parent = mount.parent().map(above -> sent.get(place(above)));
      Mount.Kind kind = mount.kind();
      String source = mount.source();
      if (!RemoteView.isCopied(mount)) {
        kind = Mount.Kind.LINK;
        source = (path.equals(RefusalFile.INSIDE) ? refusals() : login.guest()).toString();
      } else if (kind == Mount.Kind.LINK) {
        source = translate(source);
      } else if (kind == Mount.Kind.GENERATED
          && path.name().startsWith(GitLocations.SYSTEM_CONFIG.name())) {
        source =
            Pattern.compile("(?<== \")/[^\"\\\\]*(?=\"\n)")
                .matcher(source)
                .replaceAll(value -> Matcher.quoteReplacement(translate(value.group())));
      } else if (kind.showsHost() && mount.parent().filter(this::isMoved).isPresent()) {
        FilePath link = path.moved(mount.parent().get().path(), place(mount.parent().get()));
        sent.put(
            link,
            new Mount(Mount.Kind.LINK, link, translate(path.toString()), mount.rule(), parent));
        parent = Optional.empty();
      }
      sent.put(place(mount), new Mount(kind, place(mount), source, mount.rule(), parent));
    }
    return plan.withMounts(sent.values(), plan.pins());
  }

  private FilePath refusals() {
    return login.folder().child("refusals");
  }

  /** Where a path of the plan is on the machine. Any other text stays as it is. */
  private String translate(String text) {
    if (!text.startsWith("/") || text.startsWith("//")) { // the rest of a URL
      return text;
    }
    FilePath path = FilePath.ROOT.resolve(text);
    return plan.mountHolding(path)
        .filter(mount -> mount.kind() != Mount.Kind.TEMPORARY)
        .map(mount -> alias.toString() + path.moved(mount.path(), place(mount)))
        .orElse(path.within(OWN) ? alias + text : text);
  }

  /** Returns berm-guest's arguments. */
  List<String> placeAt(FilePath copy) {
    rules.add(Mount.own(Mount.Kind.READ, FilePath.ROOT, "", ""));
    for (Mount mount : plan.mounts()) {
      if (mount.kind().isWritable()) {
        boolean temporary = mount.kind() == Mount.Kind.TEMPORARY;
        FilePath real = temporary ? mount.path() : place(mount).moved(FilePath.ROOT, copy);
        rules.add(Mount.own(Mount.Kind.WRITE, real, "", ""));
      }
    }
    return List.of("in-place", copy.parent() + "/running", copy.toString(), alias.toString());
  }

  void report(String machine, Landlock landlock, EnforcementReport report) {
    if (landlock.abi() == 0) {
      throw new BermException("cannot confine commands on " + machine + "; " + NEEDS);
    }
    report.describe(
        machine + ", with no namespaces, Landlock ABI " + landlock.abi() + ", seccomp filter",
        landlock.abi());
    report.gap(
        Feature.PATHS,
        "the service forbids mounts, so your paths are beneath $BERM_ROOT, which is " + alias);
    report.note("the service's own files in the sandbox can be read, and its processes listed");
    report.note("a change to a read-only file in the project succeeds there, and is not applied");
  }

  void addRules(ControlChannel init, Landlock landlock) throws IOException {
    landlock.addRules(init, rules, List.of());
  }

  /** A command's folder and variables, with the paths that they have on the machine. */
  Plan forCommand(Plan command) {
    SortedMap<String, Variable> variables = new TreeMap<>();
    command
        .variables()
        .forEach((name, variable) -> {
          String value =
              Stream.of(variable.value().split(":", -1))
                  .map(this::translate)
                  .collect(Collectors.joining(":"));
          variables.put(name, new Variable(value, variable.rule()));
        });
    return command
        .withFolders(FilePath.of(translate(command.folder().toString())), command.stateFolder())
        .withVariables(variables)
        .with(Map.of("BERM_ROOT", alias.toString()));
  }
}
