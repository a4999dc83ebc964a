package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.HostPattern;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.nio.file.Files;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * The private certificate authority for one set of hosts. Only sandboxes trust it. It is kept in
 * Berm's cache for a month, out of their reach, because making one takes longer than a whole start.
 */
public final class CertificateAuthority {
  private static final List<HostName> LOCAL =
      Stream.of("localhost", "127.0.0.1", "[::1]").map(HostName::parse).toList();
  private static final long MONTH_MILLIS = 30L * 24 * 3600 * 1000;
  private static final int MAX_CACHED = 64;

  /** What the gateway needs in order to answer as a host. */
  public record Identity(PrivateKey key, X509Certificate certificate) {}

  private final FilePath folder;
  private final Map<String, Object> stored;

  private CertificateAuthority(FilePath folder, Map<String, Object> stored) {
    this.folder = folder;
    this.stored = stored;
  }

  public static CertificateAuthority of(HostEnvironment host, List<HostPattern> patterns) {
    // Comparator.comparing would make a class that the AOT cache cannot hold, which costs 2 ms.
    Set<HostName> hosts = new TreeSet<>((a, b) -> a.toString().compareTo(b.toString()));
    patterns.forEach(pattern -> hosts.addAll(aliases(pattern.base().host())));
    FilePath all = ResolvedPath.real(host.cacheFolder()).resolve("authorities/v1");
    long month = System.currentTimeMillis() / MONTH_MILLIS;
    FilePath folder =
        all.child(month + "-" + Sha256.hex(hosts.toString().getBytes(UTF_8)).substring(0, 32));
    FilePath file = folder.child("authority.json");
    try (Fd _ = FolderLock.await(folder)) {
      if (!Stat.exists(file)) {
        KeyPair pair = Certificates.newKey();
        StateFile.write(
            file, describe(new Identity(pair.getPrivate(), Certificates.authority(pair, hosts))));
        removeOlder(all, month - 1);
      }
    } catch (IOException e) {
      throw new BermException(
          "keep a certificate authority in " + folder, e, "make room there, or set XDG_CACHE_HOME");
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
    return new CertificateAuthority(folder, StateFile.read(file));
  }

  /** A host port is one server under all of these names. */
  private static List<HostName> aliases(HostName host) {
    return host.isLocal() ? LOCAL : List.of(host);
  }

  private static void removeOlder(FilePath all, long month) throws IOException {
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(all)) {
      if (entry.name().compareTo(month + "-") < 0) {
        FilePath old = all.child(entry.name());
        for (FilePath file : NoFollowDirs.children(old)) {
          NoFollowDirs.remove(file);
        }
        Files.deleteIfExists(old.nio());
      }
    }
  }

  /** Where files that are made for this authority are kept. */
  FilePath folder() {
    return folder;
  }

  /** In PEM. */
  public String certificate() {
    return String.valueOf(stored.get("certificate"));
  }

  /** The first few are cached, so that later runs need not make a key. */
  public Identity identityOf(HostName host) throws IOException {
    String digest = Sha256.hex(aliases(host).toString().getBytes(UTF_8));
    FilePath file = folder.child("server-" + digest.substring(0, 32) + ".json");
    try {
      if (Stat.exists(file)) {
        return identity(StateFile.read(file));
      }
      Identity signer = identity(stored);
      KeyPair pair = Certificates.newKey();
      Identity made =
          new Identity(
              pair.getPrivate(),
              Certificates.server(signer.certificate, signer.key, pair.getPublic(), aliases(host)));
      if (NoFollowFiles.listIfPossible(folder).size() < MAX_CACHED) {
        StateFile.write(file, describe(made));
      }
      return made;
    } catch (GeneralSecurityException e) {
      throw new IOException(e);
    }
  }

  static Map<String, Object> describe(Identity identity) throws CertificateException {
    String key = Base64.getEncoder().encodeToString(identity.key.getEncoded());
    return Json.object("certificate", HostTrust.pem(identity.certificate), "key", key);
  }

  static Identity identity(Map<String, Object> fields) throws GeneralSecurityException {
    byte[] key = Base64.getDecoder().decode(String.valueOf(fields.get("key")));
    return new Identity(
        KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(key)),
        HostTrust.parse(String.valueOf(fields.get("certificate"))));
  }
}
