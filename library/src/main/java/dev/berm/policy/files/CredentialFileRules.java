package dev.berm.policy.files;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.policy.secret.Secret;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;

/** The file rules that follow from secrets, trusted certificates and a grant of ssh-agent. */
final class CredentialFileRules {
  private CredentialFileRules() {}

  static void add(FileRulesBuilder builder, MergedSettings settings, List<Secret> secrets) {
    for (Secret secret : secrets) {
      RuleSource rule =
          new RuleSource(
              "the file of the secret " + secret.variable() + " is hidden",
              SettingSource.MANDATORY,
              secret.table().rule().source());
      if (secret.file().isPresent()) {
        ResolvedPath resolved = ResolvedPath.of(secret.file().get());
        if (builder.writableLink(resolved).isPresent()) {
          String problem = " is behind a link that a sandbox could have changed; name ";
          throw secret.table().fault(secret.origin() + problem + resolved.real());
        }
        builder.deny(resolved, new FileRule(FileRule.Effect.HIDE_AS_EMPTY, rule));
      }
    }
    HostEnvironment host = builder.host;
    List<FilePath> trusted = new ArrayList<>(host.pathsIn("SSL_CERT_DIR"));
    host.variable("SSL_CERT_FILE").map(host.folder()::resolve).ifPresent(trusted::add);
    for (FilePath path : trusted) {
      builder.protect(
          path, RuleSource.builtIn("the certificates that the gateway trusts are read-only"));
    }
    // ssh and git name a key in the agent by its public half.
    RuleSource grant = settings.switchedOn(PolicyKey.SSH_AGENT).map(Setting::rule).orElse(null);
    if (grant != null) {
      FilePath folder = host.home().child(".ssh");
      RuleSource rule = new RuleSource(grant.text(), SettingSource.PROFILE, grant.source());
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(ResolvedPath.real(folder))) {
        if (entry.kind() == Stat.Kind.FILE && entry.name().endsWith(".pub")) {
          builder.grantIfSafe(
              ResolvedPath.of(folder.child(entry.name())), FileRule.Effect.READ, rule);
        }
      }
    }
  }
}
