package dev.berm.features.git;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.git.provenance.Blob;
import dev.berm.git.provenance.Provenance;
import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import dev.berm.harness.User;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What an apply brings stays a sandbox's, and what the user consents to stays trusted. */
@OneUser(value = User.ROOT, always = true)
class AppliedTrustTest extends ReviewFixture {
  private boolean trusts(String path, String line) {
    FilePath root = FilePath.of(project);
    HostEnvironment host = HostEnvironment.of(env, root, List.of());
    try (Provenance provenance =
        new Provenance(host, new Project(root, Project.states(host)), _ -> false)) {
      Blob content = new Blob(Blob.Kind.FILE, (line + "\n").getBytes(UTF_8));
      return provenance.trusts(root.resolve(path), content, true);
    }
  }

  @Test
  void objectsAddressesAndConsentAreRemembered() throws Exception {
    write("script", "mine\n");
    commitAll();
    String commit =
        "commit() { echo $1 >script; git add script; git -c user.name=A -c user.email=a@example.test commit -qm $1; }; ";
    unconfined(commit + "git init -q ../other; cd ../other; commit remote").ok();
    reviewed(
        commit
            + "commit packed; git gc -q; commit loose; echo consented >.envrc;"
            + " git remote add other ../other; git init -q nested; cd nested; commit inner; rm script");
    berm("apply", "--protected").ok();
    unconfined("rm script .envrc").ok();
    assertThat(unconfined("git log -2 --format=%s; git -C nested log --format=%s; git remote").ok())
        .isEqualTo("loose\npacked\ninner\nother");
    assertThat(List.of("mine", "packed", "loose", "remote"))
        .filteredOn(line -> trusts("script", line))
        .containsExactly("mine");
    assertThat(trusts(".envrc", "consented")).isTrue();
    assertThat(trusts("nested/script", "inner")).isFalse();

    unconfined(commit + "git remote add own \"$HOME/other\"; cd nested; commit later; rm script")
        .ok();
    assertThat(trusts("script", "remote")).isTrue();
    assertThat(trusts("nested/script", "later")).isTrue();
  }
}
