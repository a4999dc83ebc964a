package dev.berm.network.inspect;

import dev.berm.core.os.Digest;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.os.Keychain;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.xml.sax.SAXException;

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
    Element root;
    try {
      DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
      factory.setFeature("http://apache.org/xml/features/nonvalidating/load-external-dtd", false);
      root = factory.newDocumentBuilder().parse(plist.nio().toFile()).getDocumentElement();
    } catch (SAXException | ParserConfigurationException e) {
      throw new IOException("its trust settings are not a property list", e);
    }
    Map<String, Boolean> verdicts = new HashMap<>();
    for (Element top : children(root)) {
      Element list = entries(top).get("trustList");
      for (Map.Entry<String, Element> entry :
          (list == null ? Map.<String, Element>of() : entries(list)).entrySet()) {
        Element settings = entries(entry.getValue()).get("trustSettings");
        verdictOf(settings == null ? List.of() : children(settings))
            .ifPresent(verdict -> verdicts.put(entry.getKey().toLowerCase(Locale.ROOT), verdict));
      }
    }
    return verdicts;
  }

  /** No setting means trust for every purpose. Otherwise the first that covers all of TLS holds. */
  private static Optional<Boolean> verdictOf(List<Element> settings) {
    for (Element setting : settings) {
      Map<String, String> values = new HashMap<>();
      entries(setting)
          .forEach((key, value) -> values.put(key.replace(PREFIX, ""), value.getTextContent()));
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

  private static Map<String, Element> entries(Element dict) {
    Map<String, Element> entries = new HashMap<>();
    List<Element> children = children(dict);
    for (int i = 0; i + 1 < children.size(); i += 2) {
      entries.put(children.get(i).getTextContent(), children.get(i + 1));
    }
    return entries;
  }

  private static List<Element> children(Element parent) {
    List<Element> children = new ArrayList<>();
    for (Node node = parent.getFirstChild(); node != null; node = node.getNextSibling()) {
      if (node instanceof Element child) {
        children.add(child);
      }
    }
    return children;
  }
}
