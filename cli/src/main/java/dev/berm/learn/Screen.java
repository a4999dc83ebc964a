package dev.berm.learn;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.address.Endpoint;
import dev.berm.address.SpecialRanges;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.plan.Plan;
import dev.berm.policy.Decision;
import dev.berm.policy.FileRule;
import dev.berm.policy.FileRules;
import dev.berm.policy.Glob;
import dev.berm.run.Setup;
import dev.berm.settings.Key;
import dev.berm.settings.Layer;
import dev.berm.settings.Setting;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Decides what may be proposed. The command chooses what it is refused, so this believes nothing in
 * the log: it asks the user's own policy and the disk.
 */
final class Screen {
  private static final int MAX_HIDDEN = 20;

  private final Host host;
  private final FilePath project;
  private final FileRules rules;
  private final List<Setting> patterns;
  private final Places places;
  private final Map<Grant, Verdict> known = new HashMap<>();

  /** Takes the setup without any learned grant. */
  Screen(Setup setup) {
    host = setup.host();
    project = setup.project().root();
    rules = setup.policy().files().rules();
    places = new Places(host);
    patterns =
        setup.policy().layers().settings().stream()
            .filter(setting -> setting.key() == Key.HIDE || setting.key() == Key.PROTECT)
            .filter(setting -> Glob.isPattern(setting.value()))
            .toList();
  }

  Verdict of(Grant grant) {
    return known.computeIfAbsent(grant, _ -> grant.isFile() ? ofFile(grant) : ofNetwork(grant));
  }

  private static Verdict ofNetwork(Grant grant) {
    if (grant.key() == Key.HOST_PORTS) {
      return Verdict.risky("it opens a service on this machine");
    }
    if (grant.key() == Key.PRIVATE) {
      return Verdict.risky("it is a private address");
    }
    // An address in "allow" is reached as written, whatever it is.
    return Endpoint.parse(grant.value())
        .host()
        .address()
        .flatMap(address -> SpecialRanges.kindOf(address).or(() -> ifOwn(address)))
        .map(kind -> Verdict.risky("it is " + kind))
        .orElse(Verdict.FREE);
  }

  private static Optional<String> ifOwn(InetAddress address) {
    try {
      NetworkInterface card = NetworkInterface.getByInetAddress(address);
      return card == null || card.isLoopback()
          ? Optional.empty()
          : Optional.of("this machine's own address");
    } catch (SocketException e) {
      return Optional.of("perhaps this machine's own address");
    }
  }

  private Verdict ofFile(Grant grant) {
    Trail trail = Trail.of(grant.path());
    FilePath real = trail.real();
    boolean writes = grant.key() == Key.WRITE;
    Optional<String> bar = bar(grant, trail).or(() -> denial(real, writes));
    if (bar.isPresent()) {
      return Verdict.never(bar.get());
    }
    Contents contents = Contents.of(real, places);
    List<FilePath> credentials =
        contents.credentials().stream().filter(path -> denial(path, false).isEmpty()).toList();
    if (credentials.size() > MAX_HIDDEN || !credentials.stream().allMatch(Screen::isText)) {
      return Verdict.never("it holds credentials, such as " + shown(credentials.getFirst()));
    }
    Optional<String> risk = writes ? riskOfWriting(grant, contents) : Optional.empty();
    if (risk.isEmpty() && project.within(real)) {
      risk = Optional.of("it holds everything beside the project");
    }
    if (risk.isEmpty() && !contents.whole()) {
      risk = Optional.of("it is too large to be searched for credentials");
    }
    return new Verdict(
        risk.isPresent() ? Verdict.Level.RISKY : Verdict.Level.FREE, risk.orElse(""), credentials);
  }

  private Optional<String> bar(Grant grant, Trail trail) {
    FilePath real = trail.real();
    if (places.isTooWide(real) || holdsBermsOwn(real)) {
      return Optional.of(
          "it is too wide; name what the command needs in it with " + grant.key().flag());
    }
    if (Plan.isKernels(real)
        || !(Stat.is(real, Stat.Kind.FILE) || Stat.is(real, Stat.Kind.FOLDER))) {
      return Optional.of("it is no ordinary file or folder");
    }
    if (!isText(grant.path())) {
      return Optional.of("its name is not UTF-8, so only a flag can grant it");
    }
    if (rules.mayRedirect(trail)) {
      return Optional.of("it is behind a link that a sandbox could have made");
    }
    if (isNamedAsCredential(grant.path()) || isNamedAsCredential(real)) {
      return Optional.of("it looks like a credential");
    }
    Decision decision = grant.key() == Key.WRITE ? rules.mayWrite(real) : rules.mayRead(real);
    return decision.allowed() || decision.remedy().isPresent()
        ? Optional.empty()
        : Optional.of(decision.rule().toString());
  }

  private static boolean isText(FilePath path) {
    return UTF_8.newEncoder().canEncode(path.toString());
  }

  private boolean holdsBermsOwn(FilePath folder) {
    return Stream.of(host.configFolder(), host.stateFolder(), host.cacheFolder())
        .anyMatch(own -> Trail.real(own).parent().within(folder));
  }

  private boolean isNamedAsCredential(FilePath path) {
    return upToProject(path)
        .anyMatch(at -> places.isCredential(at, Stat.is(Trail.real(at), Stat.Kind.FOLDER)));
  }

  /** A path and the folders above it. Those that hold the project too say nothing about it. */
  private Stream<FilePath> upToProject(FilePath path) {
    return Stream.iterate(path, at -> !project.within(at), FilePath::parent);
  }

  /** A grant of the very path would lift or dodge most of these, so each is looked for. */
  private Optional<String> denial(FilePath real, boolean writes) {
    for (FileRule rule : rules.denialsOver(real)) {
      if (rule.hides() || (writes && !rule.isDefaultProtection())) {
        return Optional.of(rule.rule().toString());
      }
    }
    return patterns.stream()
        .filter(setting -> writes || setting.key() == Key.HIDE)
        .filter(setting -> matchesInAnyGrant(setting.value(), real))
        .map(setting -> setting.rule().toString())
        .findFirst();
  }

  private boolean matchesInAnyGrant(String written, FilePath real) {
    String pattern = written.replaceFirst("(/|/\\*\\*)+$", "");
    return (!pattern.contains("/") || pattern.startsWith("**/"))
        && upToProject(real).anyMatch(new Glob(FilePath.ROOT, "**/" + pattern)::matches);
  }

  /** Whatever the host may run or obey later is a way out of the sandbox. */
  private Optional<String> riskOfWriting(Grant grant, Contents contents) {
    FilePath real = grant.real();
    for (FilePath named : host.searchPath()) {
      FilePath folder = Trail.real(named);
      if (real.within(folder) || folder.within(real) || named.within(real)) {
        return Optional.of(shown(named) + " is on your PATH");
      }
    }
    Optional<FilePath> guarded =
        Stream.concat(
                Stream.of(real),
                rules.paths().tailSet(real).stream().takeWhile(path -> path.within(real)))
            .filter(this::isGuarded)
            .findFirst()
            .or(() -> upToProject(real).filter(places::isSettings).findFirst())
            .or(contents::settings);
    if (guarded.isPresent()) {
      return Optional.of("the host may run or obey " + shown(guarded.get()));
    }
    if (holdsSettings(real) || holdsSettings(grant.path())) {
      return Optional.of("programs on the host keep their code and settings there");
    }
    return Stat.of(real)
        .filter(stat -> stat.kind() == Stat.Kind.FILE && (stat.mode() & 0111) != 0)
        .map(_ -> "it is a program");
  }

  private boolean holdsSettings(FilePath path) {
    return path.within(Trail.real(host.configFolder().parent()))
        || (path.within(host.home())
            ? path.relativeTo(host.home()).startsWith(".")
            : places.isSystems(path));
  }

  /** Protected, or readable by default, as tools and package caches are. */
  private boolean isGuarded(FilePath path) {
    FileRule ruling = rules.ruling(path);
    return (ruling.isGrant() && ruling.rule().layer() == Layer.BUILT_IN)
        || rules.denialsOver(path).stream().anyMatch(rule -> !rule.hides());
  }

  private String shown(FilePath path) {
    return host.abbreviate(path);
  }
}
