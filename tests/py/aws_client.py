"""Sends requests that AWS's own SDK has signed, always as of the same moment."""

import http.client

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.session import Session

HOST = "bedrock-runtime.us-east-1.amazonaws.com"
MODEL = "arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Ainference-profile%2Fus.model-v1%3A0"
REQUESTS = [
    (SigV4Auth, "bedrock", "POST", f"/model/{MODEL}/invoke", b"x" * 3_000_000, {}),
    (SigV4Auth, "bedrock", "GET", "/a/?b=2&a-b=%2F%20~&a=1&a=0&c=", b"", {"X-Amz-Note": "a   b"}),
    (SigV4Auth, "bedrock", "POST", "/", b"small", {"Expect": "100-continue"}),
    (S3SigV4Auth, "s3", "PUT", "/bucket/a//b%20c%2B%C3%A9?tagging=", b"content", {}),
]

keys = Session().get_credentials().get_frozen_credentials()
for kind, service, method, target, body, headers in REQUESTS:
    request = AWSRequest(method, f"https://{HOST}{target}", headers, body)
    signer = kind(keys, service, "us-east-1")
    request.context["timestamp"] = "20260102T030405Z"
    signer._modify_request_before_signing(request)
    text = signer.string_to_sign(request, signer.canonical_request(request))
    signer._inject_signature_to_request(request, signer.signature(text, request))
    connection = http.client.HTTPSConnection(HOST)
    connection.request(method, target, body, dict(request.headers))
    print(connection.getresponse().read().decode())
