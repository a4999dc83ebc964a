package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.MockForge;
import dev.berm.harness.MockGitHubApi;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The real gh under the github profile. All that is not acme/app's says CONFIDENTIAL. */
@OneUser
class GitHubTest extends GatewayFixture {
  private static final String[] PROFILE = {"--profile", "github", "--push", "agent/*"};

  private MockGitHubApi api;

  @Override
  public String[] serverNames() {
    return new String[] {"api.github.com", "allowed.test"};
  }

  @BeforeEach
  void cloneAndLogIn() throws Exception {
    env.put("PATH", TOOLS.resolve("gh") + "/bin:" + env.get("PATH"));
    env.putAll(Map.of("GH_TELEMETRY", "false", "GH_NO_UPDATE_NOTIFIER", "1"));
    logIn("github.com");
    commitAll();
    unconfined(
            """
            git remote add origin git@github.com:acme/app.git && git checkout -qb agent/fix &&
            git update-ref refs/remotes/origin/agent/fix HEAD && git update-ref refs/remotes/origin/main HEAD
            """)
        .ok();
  }

  private void logIn(String server) throws Exception {
    write("~/.config/gh/config.yml", "version: \"1\"\n");
    write("~/.config/gh/hosts.yml", server + ":\n  user: me\n  oauth_token: " + SECRET + "\n");
  }

  @AfterEach
  void everyRequestFollowedTheSchema() throws Exception {
    assertThat(api.log()).noneMatch(line -> line.startsWith("INVALID"));
  }

  /** Runs the commands in one sandbox, and checks each one's status and some of its output. */
  private void expect(boolean success, Map<String, String> outputs, String... options)
      throws Exception {
    Map<String, String> sorted = new TreeMap<>(outputs);
    String script =
        sorted.keySet().stream()
            .map(command -> "{ " + command + "; } 2>&1; echo \"status $?@@\"\n")
            .collect(Collectors.joining());
    String out = confined(script, options).ok();
    assertThat(out).doesNotContain("CONFIDENTIAL", SECRET);
    List<String> parts = List.of(out.split("@@", -1));
    int index = 0;
    for (Map.Entry<String, String> step : sorted.entrySet()) {
      assertThat(parts.get(index++))
          .as(step.getKey())
          .contains(step.getValue(), success ? "" : "berm: refused")
          .endsWith(success ? "status 0" : "status 1");
    }
  }

  private static String graphQl(String query) {
    return "gh api graphql -f query='" + query + "'";
  }

  private static String comment(String id) {
    return graphQl("mutation{addComment(input:{subjectId:\"" + id + "\",body:\"x\"}){__typename}}");
  }

  @Test
  void ghReadsOpensAndComments() throws Exception {
    api = closing(new MockGitHubApi(this, "h2"));
    String parent = graphQl("{repository(owner:\"acme\",name:\"app\"){name parent{description}}}");
    assertThat(unconfined(parent).ok()).contains("CONFIDENTIAL");
    expect(
        true,
        Map.ofEntries(
            Map.entry("gh auth status", "account me"),
            Map.entry("gh auth token; env; ! cat ~/.config/gh/hosts.yml", "berm-placeholder-"),
            Map.entry("gh issue list", "It crashes"),
            Map.entry("gh issue list --search crash --label 'a bug'", "It crashes"),
            Map.entry("gh issue view 1", "On every start"),
            Map.entry("gh pr list", "stranger:agent/theirs"),
            Map.entry("gh pr view 2", "An earlier fix"),
            Map.entry("gh pr status", "A release"),
            Map.entry("gh pr diff 2", "diff --git"),
            Map.entry("gh pr checks 2", "unit-tests\tpass"),
            Map.entry("gh run list", "Nightly build"),
            Map.entry("gh run view 7", "unit-tests"),
            Map.entry("gh repo view", "Read me first"),
            Map.entry("gh api repositories/1/issues", "The second page"),
            Map.entry(parent, "{\"repository\":{\"name\":\"app\"}}"),
            Map.entry(
                "gh pr create -t Fix -b Why && gh pr comment -b 'Done \"✓\" 🎉' && gh pr view --comments",
                "Done \"✓\" 🎉")),
        PROFILE);
    assertThat(events("network").toString())
        .contains("mutation createPullRequest", "mutation addComment");
  }

  @Test
  void allElseIsRefusedWithItsReason() throws Exception {
    api = closing(new MockGitHubApi(this, "h2"));
    write("batch.json", "[{\"query\":\"{viewer{login}}\"}]");
    write("large.json", "{\"query\":\"{viewer{login}}" + " ".repeat(1 << 20) + "\"}");
    String foreignNode = graphQl("{node(id:\"Issue_other_1\"){...on Issue{title}}}");
    String merge =
        graphQl(
            "mutation{mergePullRequest(input:{pullRequestId:\"PullRequest_app_2\"}){__typename}}");
    String create =
        "mutation{createPullRequest(input:{repositoryId:\"R_acme_other\",baseRefName:\"main\",headRefName:\"agent/fix\",title:\"x\"}){__typename}}";
    expect(
        false,
        Map.ofEntries(
            Map.entry(merge, "Mutation.mergePullRequest"),
            Map.entry("gh pr merge 2 --auto --merge", "Mutation.enablePullRequestAutoMerge"),
            Map.entry("gh pr review 2 --approve", "Mutation.addPullRequestReview"),
            Map.entry("gh api -X PUT repos/acme/app/pulls/2/merge", "PUT /repos/acme/app/pulls/2"),
            Map.entry("gh repo edit --description x", "PATCH /repos/acme/app"),
            Map.entry("echo x | gh gist create", "POST /gists"),
            Map.entry("gh issue list -R acme/other", "only acme/app, and not acme/other"),
            Map.entry("gh run list -R acme/other", "only acme/app, and not acme/other"),
            Map.entry("gh api repositories/2/issues", "not /repositories/2"),
            Map.entry("gh issue list --search org:acme", "could widen a search"),
            Map.entry(foreignNode, "not the node Issue_other_1"),
            Map.entry(comment("PullRequest_other_2"), "not the node PullRequest_other_2"),
            Map.entry(comment("missing"), "not the node missing"),
            Map.entry(graphQl(create), "not the node R_acme_other"),
            Map.entry("gh issue comment 1 -b x", "a comment on an issue"),
            Map.entry("gh pr comment 3 -b x", "branch release is not one"),
            Map.entry("gh pr comment 4 -b x", "a pull request from stranger/app"),
            Map.entry("gh pr create -t x -b x -H mine", "branch mine is not one"),
            Map.entry("gh pr create -t x -b x -H stranger:agent/x", "from stranger/app"),
            Map.entry("gh api 'graphql?query=x' -f query='{viewer{login}}'", "POST /graphql"),
            Map.entry("gh api graphql --input batch.json", "malformed"),
            Map.entry("gh api graphql --input large.json", "at most 1")),
        PROFILE);
    assertThat(api.log())
        .isNotEmpty()
        .allMatch(request -> request.matches("GET .*|POST \\S+/graphql \\{\"query\":\"query .*"))
        .noneMatch(request -> request.contains("acme/other") || request.contains("query=x"));
    assertThat(unconfined(foreignNode).ok()).contains("CONFIDENTIAL");
    assertThat(unconfined(merge + " && gh pr view 2 --json state").ok()).contains("MERGED");
    unconfined("gh pr comment 3 -b x && " + graphQl(create)).ok();
  }

  @Test
  void aRemoteThatASandboxSetEarnsNothing() throws Exception {
    api = closing(new MockGitHubApi(this, "http/1.1"));
    Files.delete(path("~/.config/gh/hosts.yml"));
    env.put("GITHUB_TOKEN", SECRET);
    write("~/.ssh/config", "Host work\n  HostName github.com\n");
    unconfined("git remote set-url origin work:acme/app").ok();
    confined("git remote add more https://github.com/acme/other").ok();
    unconfined("gh issue list -R acme/other && git remote get-url more").ok();
    policy("[[network.http]]\nhost = \"api.github.com\"\n");
    expect(
        false,
        Map.of(
            "gh issue list -R acme/other", "only acme/app, and not acme/other",
            "git remote rm more; gh pr comment 2 -b x", "pass --push"),
        "--profile",
        "github");
  }

  @Test
  void anEnterpriseServerGetsATokenOnlyIfGhKnowsIt() throws Exception {
    api = closing(new MockGitHubApi(this, "http/1.1"));
    unconfined("git remote set-url origin https://allowed.test:8443/acme/app.git").ok();
    env.put("GH_ENTERPRISE_TOKEN", SECRET);
    CommandResult unknown = confined("env", PROFILE);
    assertThat(unknown.ok()).doesNotContain("GH_ENTERPRISE_TOKEN");
    assertThat(unknown.err()).contains("no remote that you set is on GitHub");

    env.remove("GH_ENTERPRISE_TOKEN");
    logIn("allowed.test");
    MockForge forge = new MockForge(this);
    closing(WebServer.secure(WebServer.PUBLIC, 8443, authority.server(), forge::serveGit));
    env.put("GIT_SSL_CAINFO", authority.certificate().toString());
    forge.logIn("allowed.test:8443");
    forge.create("acme/app.git");
    expect(
        true,
        Map.of(
            "gh auth status", "allowed.test account me",
            "gh run list", "Nightly build",
            "git switch -qc agent/new && git commit -q --allow-empty -m Fix && git push -qu origin HEAD && gh pr create --fill",
                "/pull/5",
            "curl -sS -u x:$GH_ENTERPRISE_TOKEN https://allowed.test/acme/other/info/refs",
                "only the API"),
        PROFILE);
    assertThat(api.log()).anyMatch(line -> line.matches(".*createPullRequest.*\"agent/new\".*"));
  }
}
