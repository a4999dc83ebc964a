package dev.berm.policy;

import dev.berm.host.Trail;
import dev.berm.settings.Layer;
import dev.berm.settings.Layers;
import dev.berm.settings.Rule;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;

/** The file rules that follow from secrets, from opened TLS and from a grant of ssh-agent. */
final class KeyFileRules {
  private KeyFileRules() {}

  static void add(FileDraft draft, Layers layers, List<Secret> secrets) {
    for (Secret secret : secrets) {
      Rule rule =
          new Rule(
              "the file of the secret " + secret.variable() + " is hidden",
              Layer.SEALED,
              secret.table().rule().source());
      secret
          .file()
          .map(Trail::of)
          .ifPresent(trail -> {
            if (draft.plantedLink(trail).isPresent()) {
              throw secret
                  .table()
                  .fault(
                      secret.origin()
                          + " is behind a link that a sandbox could have changed; name "
                          + trail.real());
            }
            draft.deny(trail, new FileRule(FileRule.Effect.BLANK, rule));
          });
    }
    List<FilePath> trusted = new ArrayList<>(draft.host.pathsIn("SSL_CERT_DIR"));
    draft.host.variable("SSL_CERT_FILE").map(draft.host.folder()::resolve).ifPresent(trusted::add);
    for (FilePath path : trusted) {
      draft.protect(path, Rule.builtIn("the certificates that the gateway trusts are read-only"));
    }
    // ssh and git name a key in the agent by its public half.
    NetworkRules.sshAgentGrant(layers)
        .ifPresent(grant -> {
          FilePath folder = draft.host.home().child(".ssh");
          for (ExactFiles.Entry entry : ExactFiles.listIfPossible(Trail.real(folder))) {
            if (entry.kind() == Stat.Kind.FILE && entry.name().endsWith(".pub")) {
              draft.offer(
                  Trail.of(folder.child(entry.name())),
                  FileRule.Effect.READ,
                  new Rule(grant.text(), Layer.PROFILE, grant.source()));
            }
          }
        });
  }
}
