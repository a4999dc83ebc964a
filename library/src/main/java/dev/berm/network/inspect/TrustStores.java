package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.files.RootFolder;
import dev.berm.state.HostEnvironment;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes the programs inside trust the gateway's authority, besides all that they did before. */
public final class TrustStores {
  /** Inside, the certificates of this machine and the authority. */
  public static final FilePath BUNDLE = FilePath.of("/.berm/ca-bundle.pem");

  private static final String REASON = "the gateway's authority is trusted";
  private static final int MAX_JAVA_HOMES = 64;
  private static final char[] JAVA_PASSWORD = "changeit".toCharArray();
  private static final List<String> JAVA_STORES =
      List.of("lib/security/cacerts", "jre/lib/security/cacerts");

  /** For programs that bring their own certificates, and ignore the system's. */
  private static final List<String> VARIABLES =
      List.of(
          "SSL_CERT_FILE",
          "NODE_EXTRA_CA_CERTS",
          "REQUESTS_CA_BUNDLE",
          "CURL_CA_BUNDLE",
          "GIT_SSL_CAINFO",
          "PIP_CERT",
          "CARGO_HTTP_CAINFO",
          "AWS_CA_BUNDLE");

  private final FilePath cache;
  private final FileRules rules;
  private final List<Mount> mounts = new ArrayList<>();

  /** Those that replace files of a root folder, whose links chose the paths. */
  private final List<Mount> inRootFolder = new ArrayList<>();

  private final List<String> warnings = new ArrayList<>();

  /** Without an authority, the variables only lead to what this machine trusts. */
  public TrustStores(
      HostEnvironment host,
      EffectivePolicy policy,
      HostTrust trust,
      Optional<CertificateAuthority> authority) {
    this.cache =
        authority
            .map(CertificateAuthority::folder)
            .orElseGet(() -> ResolvedPath.real(host.cacheFolder()).resolve("roots/v1"));
    this.rules = policy.files().rules();
    List<byte[]> contents = new ArrayList<>(trust.contents());
    if (trust.isEmpty()) {
      warnings.add(HostTrust.NO_ROOTS);
    }
    Stream<FilePath> named =
        VARIABLES.stream()
            .flatMap(name -> Stream.ofNullable(policy.variables().get(name)))
            .map(variable -> host.folder().resolve(variable.value()));
    Stream.concat(named, HostTrust.SYSTEM_BUNDLES.stream())
        .map(ResolvedPath::real)
        .distinct()
        .filter(file -> !trust.includes(file) && Stat.exists(file) && rules.mayRead(file).allowed())
        .forEach(file -> contents.add(HostTrust.contentOf(file)));
    RootFolder root = policy.files().rootFolder().orElse(null);
    Map<FilePath, FilePath> rootsBundles =
        root == null ? Map.of() : filesIn(root, HostTrust.SYSTEM_BUNDLES.stream());
    for (FilePath source : rootsBundles.values()) {
      contents.add(HostTrust.contentOf(source));
    }
    authority.ifPresent(own -> contents.add(own.certificate().getBytes(ISO_8859_1)));
    try {
      NoFollowFiles.makeFolders(cache);
      FilePath cachedBundle =
          cached(
              bundleName(contents),
              () -> String.join("", HostTrust.certificatesIn(contents)).getBytes(ISO_8859_1));
      mounts.add(Mount.own(Mount.Kind.OWN_FILE, BUNDLE, cachedBundle, REASON));
      replaceable(HostTrust.SYSTEM_BUNDLES.stream())
          .forEach(file -> mounts.add(Mount.own(Mount.Kind.OWN_FILE, file, cachedBundle, REASON)));
      for (FilePath file : rootsBundles.keySet()) {
        inRootFolder.add(Mount.own(Mount.Kind.OWN_FILE, file, cachedBundle, REASON));
      }
    } catch (IOException e) {
      String action = "write certificates in " + cache;
      throw new BermException(action, e, "make room there, or set XDG_CACHE_HOME");
    }
    if (authority.isPresent()) {
      replaceable(javaHomes(host).flatMap(home -> JAVA_STORES.stream().map(home::resolve)))
          .forEach(store -> addToJava(mounts, store, store, authority.get()));
      if (root != null) {
        filesIn(root, javaStores(root))
            .forEach((store, source) -> addToJava(inRootFolder, store, source, authority.get()));
      }
    }
  }

  /** From each resolved path inside to its source. */
  private static Map<FilePath, FilePath> filesIn(RootFolder root, Stream<FilePath> files) {
    Map<FilePath, FilePath> found = new TreeMap<>();
    files
        .flatMap(file -> root.find(file, Stat.Kind.FILE).stream())
        .forEach(real -> found.put(real, root.outside(real)));
    return found;
  }

  private static Stream<FilePath> javaStores(RootFolder root) {
    return Stream.of("/usr/lib/jvm", "/usr/lib64/jvm", "/opt/java")
        .flatMap(path -> root.find(FilePath.of(path), Stat.Kind.FOLDER).stream())
        .flatMap(folder ->
            NoFollowFiles.listIfPossible(root.outside(folder)).stream()
                .limit(MAX_JAVA_HOMES)
                .map(entry -> folder.child(entry.name())))
        .flatMap(home -> JAVA_STORES.stream().map(home::resolve));
  }

  private List<FilePath> replaceable(Stream<FilePath> files) {
    return files
        .map(ResolvedPath::real)
        .distinct()
        .filter(file ->
            Stat.is(file, Stat.Kind.FILE)
                && rules.mayRead(file).allowed()
                && !rules.mayWrite(file.parent()).allowed())
        .toList();
  }

  /** Java has no variable for this but JAVA_TOOL_OPTIONS, which makes every JVM print a line. */
  private static Stream<FilePath> javaHomes(HostEnvironment host) {
    Stream<FilePath> installed =
        Stream.of(
                "/usr/lib/jvm",
                "/usr/lib64/jvm",
                ".sdkman/candidates/java",
                ".asdf/installs/java",
                ".local/share/mise/installs/java")
            .map(path -> ResolvedPath.real(host.home().resolve(path)))
            .flatMap(folder -> NoFollowDirs.children(folder).stream());
    Stream<FilePath> onPath =
        host.linuxSearchPath(host.home()).stream()
            .map(folder -> ResolvedPath.real(folder.child("java")).resolve("../.."));
    return Stream.of(installed, onPath, host.variable("JAVA_HOME").map(FilePath::of).stream())
        .flatMap(homes -> homes)
        .map(ResolvedPath::real)
        .distinct();
  }

  private void addToJava(
      List<Mount> into, FilePath store, FilePath source, CertificateAuthority authority) {
    try {
      // Named by inode and ctime, since reading each JDK's store would cost a start 1 ms.
      Stat stat = Stat.of(source).orElseThrow(() -> new Errno(Errno.ENOENT));
      String name = "java-" + stat.inode() + "-" + stat.changed() + "-" + stat.size();
      FilePath extended =
          cached(name, () -> extended(NoFollowFiles.readOrEmpty(source, 16 << 20), authority));
      into.add(Mount.own(Mount.Kind.OWN_FILE, store, extended, REASON));
    } catch (IOException e) {
      String reason = BermException.reason(e);
      warnings.add("the Java that uses " + store + " will not trust the gateway: " + reason);
    }
  }

  private static byte[] extended(byte[] original, CertificateAuthority authority)
      throws IOException {
    try {
      KeyStore old = KeyStore.getInstance("PKCS12"); // which reads JKS too
      old.load(new ByteArrayInputStream(original), JAVA_PASSWORD);
      KeyStore store = KeyStore.getInstance("JKS"); // which every version of Java reads
      store.load(null, null);
      for (String alias : Collections.list(old.aliases())) {
        if (old.isCertificateEntry(alias)) {
          store.setCertificateEntry(alias, old.getCertificate(alias));
        }
      }
      store.setCertificateEntry("berm", HostTrust.parse(authority.certificate()));
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      store.store(out, JAVA_PASSWORD);
      return out.toByteArray();
    } catch (GeneralSecurityException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  private interface Maker {
    byte[] make() throws IOException;
  }

  /** A root folder's bundle is untrusted, and must not take the name of another run's. */
  static String bundleName(List<byte[]> contents) {
    ByteArrayOutputStream hashes = new ByteArrayOutputStream();
    for (byte[] content : contents) {
      hashes.writeBytes(Sha256.of(content));
    }
    return "bundle-" + Sha256.hex(hashes.toByteArray());
  }

  /** A file whose name stands for its inputs. It is made only if no earlier run has cached it. */
  private FilePath cached(String name, Maker maker) throws IOException {
    FilePath file = cache.child(name);
    try (Fd lock = NoFollowFiles.open(cache)) {
      lock.lock(); // replacing the file would take it from a run that is about to mount it
      if (!Stat.exists(file)) {
        NoFollowFiles.replace(file, maker.make());
      }
    }
    return file;
  }

  /** A link in a root folder cannot make one of these cover what the plan already has. */
  public List<Mount> mounts(Plan plan) {
    List<Mount> all = new ArrayList<>(mounts);
    for (Mount mount : inRootFolder) {
      FilePath path = mount.path();
      if (plan.mountHolding(path).isEmpty() && !path.withinAny(FileRules.KERNEL_FOLDERS)) {
        all.add(mount);
      }
    }
    return all;
  }

  public Map<String, String> variables() {
    return VARIABLES.stream().collect(Collectors.toMap(name -> name, _ -> BUNDLE.toString()));
  }

  public List<String> warnings() {
    return List.copyOf(warnings);
  }
}
