package dev.berm.network.inspect;

import dev.berm.config.SyntaxNode;
import dev.berm.config.XmlParser;
import dev.berm.core.os.Digest;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.os.Keychain;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;

/**
 * The authorities that macOS has been told to trust or distrust for TLS, such as a company's. Being
 * in a keychain is not enough: mail and VPN clients put certificates there too.
 */
final class KeychainTrust {
  private static final String PREFIX = "kSecTrustSettings";
  private static final Set<String> TRUST_ROOT_OR_AS_ROOT = Set.of("1", "2");
  private static final String DENY = "3";

  private KeychainTrust() {}

  /** Adds the trusted ones to some certificates in PEM, and removes the distrusted ones. */
  static void apply(HostEnvironment host, Set<String> certificates) throws IOException {
    Keychain keychain = new Keychain(host.home());
    Map<String, Boolean> trusted = new HashMap<>();
    FilePath plist = host.cacheFolder().child("trust-" + UUID.randomUUID() + ".plist");
    NoFollowFiles.makeFolders(plist.parent());
    for (boolean admin : List.of(true, false)) { // the user's settings override the others
      try {
        if (keychain.exportTrustSettings(admin, plist)) {
          trusted.putAll(verdictsIn(plist));
        }
      } finally {
        NoFollowDirs.remove(plist);
      }
    }
    if (trusted.containsValue(false)) {
      certificates.removeIf(pem -> !trusted.getOrDefault(fingerprint(pem), true));
    }
    if (trusted.containsValue(true)) {
      HostTrust.certificatesIn(keychain.certificates()).stream()
          .filter(pem -> trusted.getOrDefault(fingerprint(pem), false))
          .forEach(certificates::add);
    }
  }

  private static String fingerprint(String pem) {
    try {
      return Digest.of("SHA-1", HostTrust.parse(pem).getEncoded());
    } catch (CertificateException e) {
      return "";
    }
  }

  /** By each certificate's SHA-1. */
  private static Map<String, Boolean> verdictsIn(FilePath plist) throws IOException {
    SyntaxNode root = XmlParser.parse(OsText.ofFile(plist), "the list of trust settings");
    Map<String, Boolean> verdicts = new HashMap<>();
    for (SyntaxNode top : root.children()) {
      SyntaxNode list = entries(top).get("trustList");
      for (Map.Entry<String, SyntaxNode> entry :
          (list == null ? Map.<String, SyntaxNode>of() : entries(list)).entrySet()) {
        SyntaxNode settings = entries(entry.getValue()).get("trustSettings");
        verdictOf(settings == null ? List.of() : settings.children())
            .ifPresent(verdict -> verdicts.put(entry.getKey().toLowerCase(Locale.ROOT), verdict));
      }
    }
    return verdicts;
  }

  /** No setting means trust for every purpose. Otherwise the first that covers all of TLS holds. */
  private static Optional<Boolean> verdictOf(List<SyntaxNode> settings) {
    for (SyntaxNode setting : settings) {
      Map<String, String> values = new HashMap<>();
      entries(setting).forEach((key, value) -> values.put(key.replace(PREFIX, ""), value.text()));
      String result = values.getOrDefault("Result", "1");
      if ((!values.containsKey("Policy") || "sslServer".equals(values.get("PolicyName")))
          && !values.containsKey("PolicyString") // one host alone
          && !values.containsKey("Application")
          && (result.equals(DENY) || TRUST_ROOT_OR_AS_ROOT.contains(result))) {
        return Optional.of(!result.equals(DENY));
      }
    }
    return settings.isEmpty() ? Optional.of(true) : Optional.empty();
  }

  private static Map<String, SyntaxNode> entries(SyntaxNode dict) {
    Map<String, SyntaxNode> entries = new HashMap<>();
    List<SyntaxNode> children = dict.children();
    for (int i = 0; i + 1 < children.size(); i += 2) {
      entries.put(children.get(i).text(), children.get(i + 1));
    }
    return entries;
  }
}
