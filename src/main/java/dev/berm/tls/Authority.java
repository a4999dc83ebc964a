package dev.berm.tls;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.address.HostName;
import dev.berm.address.HostPattern;
import dev.berm.host.Host;
import dev.berm.host.StateFile;
import dev.berm.host.Trail;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.Digest;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/**
 * The private certificate authority for one set of hosts. Only sandboxes trust it. It is kept in
 * Berm's cache for a month, out of their reach, because making one takes longer than a whole start.
 */
public final class Authority {
  private static final List<HostName> LOCAL =
      Stream.of("localhost", "127.0.0.1", "[::1]").map(HostName::parse).toList();
  private static final long MONTH_MILLIS = 30L * 24 * 3600 * 1000;
  private static final int MAX_SERVERS = 1000;
  private static final char[] NO_PASSWORD = {};

  private final FilePath folder;
  private final String certificate;
  private final byte[] key;
  private final Map<HostName, SSLContext> servers = new HashMap<>();

  private Authority(FilePath folder, String certificate, byte[] key) {
    this.folder = folder;
    this.certificate = certificate;
    this.key = key;
  }

  public static Authority of(Host host, List<HostPattern> patterns) {
    Set<HostName> hosts = new TreeSet<>(Comparator.comparing(HostName::toString));
    patterns.forEach(pattern -> hosts.addAll(spellings(pattern.base().host())));
    FilePath all = Trail.real(host.cacheFolder()).resolve("authorities/v1");
    long month = System.currentTimeMillis() / MONTH_MILLIS;
    FilePath folder =
        all.child(month + "-" + Digest.sha256(hosts.toString().getBytes(UTF_8)).substring(0, 32));
    FilePath file = folder.child("authority.json");
    try {
      ExactFiles.makeFolders(folder);
      try (Fd lock = ExactFiles.open(folder)) {
        lock.lock();
        if (!Stat.exists(file)) {
          KeyPair pair = Certificates.newKey();
          String pem = HostTrust.pem(Certificates.authority(pair, hosts));
          StateFile.write(
              file,
              Json.object(
                  "certificate",
                  pem,
                  "key",
                  Base64.getEncoder().encodeToString(pair.getPrivate().getEncoded())));
          removeOlder(all, month - 1);
        }
      }
    } catch (IOException e) {
      throw new BermException(
          "keep a certificate authority in " + folder, e, "make room there, or set XDG_CACHE_HOME");
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
    Map<String, Object> stored = StateFile.read(file);
    return new Authority(
        folder,
        String.valueOf(stored.get("certificate")),
        Base64.getDecoder().decode(String.valueOf(stored.get("key"))));
  }

  /** A host port is one server under all of these names. */
  private static List<HostName> spellings(HostName host) {
    return host.isLocal() ? LOCAL : List.of(host);
  }

  private static void removeOlder(FilePath all, long month) throws IOException {
    for (ExactFiles.Entry entry : ExactFiles.list(all)) {
      if (entry.name().compareTo(month + "-") < 0) {
        FilePath old = all.child(entry.name());
        for (ExactFiles.Entry file : ExactFiles.listIfPossible(old)) {
          ExactFiles.remove(old.child(file.name()));
        }
        Files.deleteIfExists(old.nio());
      }
    }
  }

  /** Where files that are made for this authority are kept. */
  FilePath folder() {
    return folder;
  }

  String certificate() {
    return certificate;
  }

  /** What the gateway needs in order to answer as a host. */
  public synchronized SSLContext contextFor(HostName host) throws IOException {
    if (servers.size() > MAX_SERVERS) {
      servers.clear(); // a wildcard rule has no end of names
    }
    SSLContext context = servers.get(host);
    if (context == null) {
      try {
        context = newContext(host);
      } catch (GeneralSecurityException e) {
        throw new IOException(e);
      }
      servers.put(host, context);
    }
    return context;
  }

  private SSLContext newContext(HostName host) throws GeneralSecurityException, IOException {
    PrivateKey signer = KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(key));
    KeyPair pair = Certificates.newKey();
    X509Certificate own =
        Certificates.server(
            HostTrust.parse(certificate), signer, pair.getPublic(), spellings(host));
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    store.setKeyEntry("server", pair.getPrivate(), NO_PASSWORD, new X509Certificate[] {own});
    KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
    keys.init(store, NO_PASSWORD);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), new TrustManager[0], null);
    return context;
  }
}
