package dev.berm.cli.learn;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.SettingSource;
import dev.berm.core.rules.SpecialRanges;
import dev.berm.session.ResolvedPolicy;
import dev.berm.state.HostEnvironment;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Decides what may be proposed. The command controls what it is refused, so the log is not trusted:
 * this consults only the user's policy and the disk.
 */
final class ProposalFilter {
  private static final int MAX_HIDDEN = 20;

  private final HostEnvironment host;
  private final FilePath project;
  private final FileRules rules;
  private final List<Setting> patterns;
  private final KnownPaths paths;
  private final Map<Grant, ProposalVerdict> known = new HashMap<>();

  /** Takes the policy without any learned grant. */
  ProposalFilter(ResolvedPolicy resolved) {
    host = resolved.host();
    project = resolved.project().root();
    rules = resolved.policy().files().rules();
    paths = new KnownPaths(host);
    patterns =
        resolved.policy().settings().all().stream()
            .filter(
                setting -> setting.key() == PolicyKey.HIDE || setting.key() == PolicyKey.PROTECT)
            .filter(setting -> Glob.isPattern(setting.value()))
            .toList();
  }

  ProposalVerdict of(Grant grant) {
    return known.computeIfAbsent(grant, _ -> grant.isFile() ? ofFile(grant) : ofNetwork(grant));
  }

  private static ProposalVerdict ofNetwork(Grant grant) {
    if (grant.key() == PolicyKey.HOST_PORTS) {
      return ProposalVerdict.risky("it opens a service on this machine");
    }
    if (grant.key() == PolicyKey.PRIVATE) {
      return ProposalVerdict.risky("it is a private address");
    }
    // An address in "allow" is reached as written, whatever it is.
    return Endpoint.parse(grant.value())
        .host()
        .address()
        .flatMap(address -> SpecialRanges.kindOf(address).or(() -> ifOwn(address)))
        .map(kind -> ProposalVerdict.risky("it is " + kind))
        .orElse(ProposalVerdict.FREE);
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

  private ProposalVerdict ofFile(Grant grant) {
    ResolvedPath resolvedPath = ResolvedPath.of(grant.path());
    FilePath real = resolvedPath.real();
    boolean writes = grant.key() == PolicyKey.WRITE;
    Optional<String> bar = prohibition(grant, resolvedPath).or(() -> denial(real, writes));
    if (bar.isPresent()) {
      return ProposalVerdict.never(bar.get());
    }
    FolderScan scan = FolderScan.of(real, paths);
    List<FilePath> credentials =
        scan.credentials().stream().filter(path -> denial(path, false).isEmpty()).toList();
    if (credentials.size() > MAX_HIDDEN || !credentials.stream().allMatch(ProposalFilter::isText)) {
      return ProposalVerdict.never(
          "it holds credentials, such as " + host.abbreviate(credentials.getFirst()));
    }
    Optional<String> risk = writes ? riskOfWriting(grant, scan) : Optional.empty();
    if (risk.isEmpty() && project.within(real)) {
      risk = Optional.of("it holds everything beside the project");
    }
    if (risk.isEmpty() && !scan.whole()) {
      risk = Optional.of("it is too large to be searched for credentials");
    }
    return new ProposalVerdict(
        risk.isPresent() ? ProposalVerdict.Level.RISKY : ProposalVerdict.Level.FREE,
        risk.orElse(""),
        credentials);
  }

  private Optional<String> prohibition(Grant grant, ResolvedPath resolvedPath) {
    FilePath real = resolvedPath.real();
    if (paths.isTooWide(real) || holdsBermsOwn(real)) {
      return Optional.of(
          "it is too wide; name what the command needs in it with " + grant.key().flag());
    }
    if (Plan.isProcOrDev(real)
        || !(Stat.is(real, Stat.Kind.FILE) || Stat.is(real, Stat.Kind.FOLDER))) {
      return Optional.of("it is no ordinary file or folder");
    }
    if (!isText(grant.path())) {
      return Optional.of("its name is not UTF-8, so only a flag can grant it");
    }
    if (rules.mayRedirect(resolvedPath)) {
      return Optional.of("it is behind a link that a sandbox could have made");
    }
    if (isNamedAsCredential(grant.path()) || isNamedAsCredential(real)) {
      return Optional.of("it looks like a credential");
    }
    RuleDecision decision = grant.decide(rules, real);
    return decision.allowed() || decision.remedy().isPresent()
        ? Optional.empty()
        : Optional.of(decision.rule().toString());
  }

  private static boolean isText(FilePath path) {
    return UTF_8.newEncoder().canEncode(path.toString());
  }

  private boolean holdsBermsOwn(FilePath folder) {
    return Stream.of(host.configFolder(), host.stateFolder(), host.cacheFolder())
        .anyMatch(own -> ResolvedPath.real(own).parent().within(folder));
  }

  private boolean isNamedAsCredential(FilePath path) {
    return upToProject(path)
        .anyMatch(at -> paths.isCredential(at, Stat.is(ResolvedPath.real(at), Stat.Kind.FOLDER)));
  }

  /** A path and its ancestors, up to the first that also contains the project. */
  private Stream<FilePath> upToProject(FilePath path) {
    return Stream.iterate(path, at -> !project.within(at), FilePath::parent);
  }

  /** The denial that covers a path. A grant of exactly that path would override most of them. */
  private Optional<String> denial(FilePath real, boolean writes) {
    for (FileRule rule : rules.denialsOver(real)) {
      if (rule.hides() || (writes && !rule.isDefaultProtection())) {
        return Optional.of(rule.rule().toString());
      }
    }
    return patterns.stream()
        .filter(setting -> writes || setting.key() == PolicyKey.HIDE)
        .filter(setting -> matchesInAnyGrant(setting.value(), real))
        .map(setting -> setting.rule().toString())
        .findFirst();
  }

  private boolean matchesInAnyGrant(String written, FilePath real) {
    String pattern = written.replaceFirst("(/|/\\*\\*)+$", "");
    return (!pattern.contains("/") || pattern.startsWith("**/"))
        && upToProject(real).anyMatch(new Glob(FilePath.ROOT, "**/" + pattern)::matches);
  }

  /** A file that a program outside later runs, or reads as settings, is a way out. */
  private Optional<String> riskOfWriting(Grant grant, FolderScan scan) {
    FilePath real = grant.real();
    for (FilePath named : host.searchPath()) {
      FilePath folder = ResolvedPath.real(named);
      if (real.within(folder) || folder.within(real) || named.within(real)) {
        return Optional.of(host.abbreviate(named) + " is on your PATH");
      }
    }
    Optional<FilePath> protectedPath =
        Stream.concat(
                Stream.of(real),
                rules.paths().tailSet(real).stream().takeWhile(path -> path.within(real)))
            .filter(this::isProtectedOrBuiltIn)
            .findFirst()
            .or(() -> upToProject(real).filter(paths::isSettings).findFirst())
            .or(scan::settings);
    if (protectedPath.isPresent()) {
      return Optional.of("your machine may run or obey " + host.abbreviate(protectedPath.get()));
    }
    if (holdsSettings(real) || holdsSettings(grant.path())) {
      return Optional.of("programs on your machine keep their code and settings there");
    }
    return Stat.of(real)
        .filter(stat -> stat.kind() == Stat.Kind.FILE && (stat.mode() & 0111) != 0)
        .map(_ -> "it is a program");
  }

  private boolean holdsSettings(FilePath path) {
    return path.within(ResolvedPath.real(host.configFolder().parent()))
        || (path.within(host.home())
            ? path.relativeTo(host.home()).startsWith(".")
            : paths.isSystemPath(path));
  }

  /** Protected, or readable by default, as tools and package caches are. */
  private boolean isProtectedOrBuiltIn(FilePath path) {
    FileRule rule = rules.effectiveRule(path);
    return (rule.isGrant() && rule.rule().layer() == SettingSource.BUILT_IN)
        || rules.denialsOver(path).stream().anyMatch(denial -> !denial.hides());
  }
}
