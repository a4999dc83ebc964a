package dev.berm.network.github;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GraphQlFilterTest {
  private static final ApiScope SCOPE =
      new ApiScope(List.of("acme/kit"), branch -> branch.startsWith("agent/"));
  private static final String OWN = "repository(owner:\"acme\",name:\"kit\")";

  private static GraphQlFilter.Checked check(String query, Object... more) throws ApiRefusal {
    Map<String, Object> request = Json.object(more);
    request.put("query", query.replace("OWN", OWN));
    return GraphQlFilter.check(SCOPE, Json.write(request).getBytes(UTF_8));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {repository(owner:"acme",name:"other"){id}}                          | not acme/other
          {repository(owner:"acme",name:"\\u212Ait"){id}}                      | reaches only
          {a:OWN{id} b:repository(owner:"x",name:"kit"){id}}                   | not x/kit
          query($n:String="other"){repository(owner:"acme",name:$n){id}}       | not acme/other
          {repository(owner:"acme",name:"kit",name:"other"){id}}               | name is given twice
          {OWN{owner{repositories{totalCount}}}}                               | Account.repositories
          {OWN{owner{...on User{repository(name:"other"){id}}}}}               | Account.repository
          {OWN{forks{totalCount}}}                                             | Repository.forks
          {OWN{name:tempCloneToken}}                                           | Repository.tempCloneToken
          {OWN{issue(number:1){author{...f}}}} fragment f on User{issues{id}}  | Account.issues
          {OWN{issue(number:1){timelineItems{totalCount}}}}                    | Issue.timelineItems
          {OWN{pullRequest(number:1){headRepository{...on Repository{description}}}}} | HeadRepository.description
          {OWN{x:owner{id} x:issues{totalCount}}}                              | two different fields
          {OWN{name{id}}}                                                      | Repository.name
          {OWN{issues(since:1){totalCount}}}                                   | argument since
          {viewer{email @skip(if:true)}}                                       | Account.email
          {viewer{login @defer}}                                               | directive @defer
          query @live{viewer{login}}                                           | directive @live
          {nodes(ids:["x"]){id}}                                               | Query.nodes
          {node(id:"x"){...on Repository{description}}}                        | Item.description
          {resource(url:"x"){url}}                                             | Query.resource
          {search(type:ISSUE,query:"x"){issueCount}}                           | no repo:
          {search(type:ISSUE,query:"-repo:acme/kit"){issueCount}}              | no repo:
          {search(type:ISSUE,query:"repo:acme/other"){issueCount}}             | not acme/other
          {search(type:ISSUE,query:"repo:acme/kit (REPO:a/b)"){issueCount}}    | could widen
          {search(type:ISSUE_ADVANCED,query:"repo:acme/kit OR x"){issueCount}} | could widen
          {search(type:REPOSITORY,query:"repo:acme/kit"){nodes{__typename}}}   | type REPOSITORY
          mutation{addComment:deleteRef(input:{refId:"x"}){__typename}}        | Mutation.deleteRef
          mutation{...on Mutation{updateRepository(input:{}){__typename}}}     | Mutation.updateRepository
          mutation{createPullRequest(input:{headRepositoryId:"x"}){__typename}} | headRepositoryId in the input
          mutation{addComment(input:{subjectId:"a",subjectId:"b"}){__typename}} | subjectId is given twice
          mutation{...f b:addComment(input:{subjectId:"b"}){__typename}} fragment f on Mutation{addComment(input:{subjectId:"a"}){__typename}} | one mutation
          query($berm_1:Int){OWN{issue(number:$berm_1){id}}}                   | starts with berm_
          query($n:String=$n){repository(owner:"acme",name:$n){id}}            | malformed
          subscription{viewer{login}}                                          | a subscription
          query a{viewer{login}} query b{viewer{id}}                           | exactly one operation
          {...f} fragment f on Query{...f}                                     | 40 levels
          {...f} fragment f on Query{__typename} fragment f on Query{viewer{id}} | f is given twice
          {...f}                                                               | no fragment f
          {viewer{login}} type T{a:Int}                                        | defines a type
          {viewer{login}}}                                                     | malformed
          """)
  void refuses(String query, String reason) {
    assertThatThrownBy(() -> check(query))
        .isInstanceOf(ApiRefusal.class)
        .hasMessageContaining(reason);
  }

  @Test
  void refusesAnAmbiguousBody() {
    for (String body :
        List.of(
            "",
            "[{'query':'{viewer{id}}'}]",
            "{'query':'{viewer{id}}'}{}",
            "{'query':'{viewer{id}}','\\u0071uery':'{viewer{id}}'}",
            "{'query':'{viewer{id}}','variables':{'a':1,'a':2}}",
            "{'query':'{viewer{id}}','variables':{'a':1e99999999999}}",
            "{'query':'{viewer{id}}','variables':'{}'}",
            "{'query':'{viewer{id}}','extensions':{}}",
            "{'query':'{viewer{id}}#\u00ff'}")) {
      assertThatThrownBy(
              () -> GraphQlFilter.check(SCOPE, body.replace('\'', '"').getBytes(ISO_8859_1)), body)
          .isInstanceOf(ApiRefusal.class)
          .hasMessageContaining("malformed");
    }
  }

  @Test
  void refusesWhatIsTooLarge() {
    StringBuilder doubling = new StringBuilder("{...f0} fragment f30 on Query{__typename}");
    for (int i = 0; i < 30; i++) {
      doubling.append("fragment f%d on Query{...f%d ...f%<d}".formatted(i, i + 1));
    }
    for (String query :
        List.of(
            doubling.toString(),
            "{" + "OWN{id}".repeat(21) + "}",
            "{viewer{" + "id ".repeat(20_000) + "}}",
            "{viewer(first:" + "9".repeat(900_000) + "){id}}",
            "{viewer(first:" + "[".repeat(5000) + "]".repeat(5000) + "){id}}")) {
      assertThatThrownBy(() -> check(query)).isInstanceOf(ApiRefusal.class);
    }
  }

  @Test
  void sendsOnlyTheChosenOperationWithTheValuesThatWereChecked() throws ApiRefusal {
    String query =
        """
        mutation a{mergePullRequest(input:{}){__typename}}
        query b($n:String="other",$k:Int=1,$on:Boolean!){repository(owner:"acme",name:$n){...f parent{id}}}
        fragment f on Repository{i:issue(number:$k)@include(if:$on){id}}\
        """;
    Map<String, Object> variables = Json.object("n", "Kit", "on", true, "unused", 1);
    assertThat(
            Json.readOrEmpty(
                check(query, "operationName", "b", "variables", variables).body().getBytes(UTF_8)))
        .isEqualTo(
            Map.of(
                "query",
                "query b($berm_1:String!,$berm_2:String!,$k:Int=1,$on:Boolean!){repository(owner:$berm_1,name:$berm_2)"
                    + "{...on Repository{i:issue(number:$k) @include(if:$on){id } } __typename@skip(if:true) } }",
                "variables",
                Map.of("berm_1", "acme", "berm_2", "Kit", "on", true)));
    assertThatThrownBy(() -> check(query, "operationName", "a"))
        .hasMessageContaining("mergePullRequest");
  }

  @Test
  void aQuoteCannotHideTheRepositoryOfASearch() throws ApiRefusal {
    assertThat(SearchQuery.confine(SCOPE, "ISSUE", "NOT \"a repo:acme/kit b\""))
        .isEqualTo("repo:acme/kit NOT \"a  b\"");
  }

  @Test
  void claimsEveryId() throws ApiRefusal {
    assertThat(
            check("query($i:ID=\"a\"){node(id:$i){__typename} b:node(id:\"b\"){__typename}}")
                .claims())
        .containsExactly(new NodeClaim.Visible("a"), new NodeClaim.Visible("b"));
  }

  /** What passes must pass again as it was sent, with no string turned into syntax. */
  @Test
  void mutatedQueriesAreRefusedOrStable() throws ApiRefusal {
    String seed =
        "query q($a:[String]=[\"x\"],$b:Boolean=true){OWN{issues(labels:$a,after:\"a b c d e f\",filterBy:{c:\"\"\"g h i j\"\"\"}){...on T @skip(if:$b){totalCount}}}}";
    List<String> pieces =
        List.of(
            "\"", "\\\"", "\\\\", "\"\"\"", "\\u0022", "\\u{22}", "\\u0000", "\\n", "\n", "#", "{",
            "}", ")", "$", "@", "...", ":", " ", "\u2028", "\ufeff");
    Random random = new Random(1);
    int passed = 0;
    for (int round = 0; round < 2000; round++) {
      StringBuilder query = new StringBuilder(seed);
      for (int edits = random.nextInt(3); edits >= 0; edits--) {
        int at = random.nextInt(query.length());
        query.replace(at, at + random.nextInt(2), pieces.get(random.nextInt(pieces.size())));
      }
      String sent;
      try {
        sent = check(query.toString()).body();
      } catch (ApiRefusal _) {
        continue;
      }
      passed++;
      assertThat(GraphQlFilter.check(SCOPE, sent.getBytes(UTF_8)).body()).isEqualTo(sent);
    }
    assertThat(passed).isGreaterThan(50);
  }
}
