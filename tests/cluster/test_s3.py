"""The storage on a real S3 server, behind a proxy of ours that adds the faults and quirks of other servers."""

import http.client
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import s3fs

from cluster.servers import BUCKET
from limbwise_worker.faults import StorageAwayError
from limbwise_worker.storage import Bucket

pytestmark = pytest.mark.slow

NO_UPLOADS = b"<ListMultipartUploadsResult><IsTruncated>false</IsTruncated></ListMultipartUploadsResult>"


class Proxy(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def forward(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        query = parse_qs(urlsplit(self.path).query, keep_blank_values=True)
        if instead := self.server.intercept(self.command, query, self.path):
            status, content = instead
            headers = [("content-length", str(len(content)))]
        else:
            s3 = http.client.HTTPConnection(self.server.target)
            s3.request(self.command, self.path, body, dict(self.headers))
            with s3.getresponse() as reply:
                status, content = reply.status, reply.read()
                headers = [(name, value) for name, value in reply.getheaders() if name.lower() != "transfer-encoding"]
                headers += [] if reply.getheader("content-length") else [("content-length", str(len(content)))]
            s3.close()
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = forward


@pytest.fixture
def proxy(cluster, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.target = urlsplit(cluster.s3.url).netloc
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        variables = cluster.s3.variables | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.server_port}"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()  # or the last test's address would be used
        yield proxy
        proxy.shutdown()


def objects(cluster, folder):
    listing = cluster.s3.files.call_s3("list_objects_v2", Bucket=BUCKET, Prefix=f"{folder}/job/")
    return [found["Key"] for found in listing.get("Contents", [])]


@pytest.fixture
def large(tmp_path):
    """It goes in three parts."""
    (tmp_path / "large").write_bytes(os.urandom(17 << 20))
    return tmp_path / "large"


@pytest.mark.parametrize(("status", "code"), [(500, "InternalError"), (503, "ServiceUnavailable")])
def test_every_request_may_fail_once(cluster, proxy, large, status, code):
    failed = set()

    def fail_once(method, _query, path):
        if (method, path) not in failed:
            failed.add((method, path))
            return status, f"<Error><Code>{code}</Code></Error>".encode()

    proxy.intercept, storage = fail_once, Bucket(f"s3://{BUCKET}/flaky")
    storage.put("job", "media-0", large)
    assert objects(cluster, "flaky") == ["flaky/job/media-0"]
    assert (storage.on_disk("job", ["media-0"], large.parent) / "media-0").read_bytes() == large.read_bytes()
    storage.remove("job")
    assert not objects(cluster, "flaky")


def test_parts_are_removed_where_uploads_are_listed_only_by_exact_key(cluster, proxy, large):
    def cut_off(method, query, _path):
        """The upload is neither completed nor aborted, as when its process is killed."""
        return (403, b"<Error><Code>AccessDenied</Code></Error>") if "uploadId" in query and method != "PUT" else None

    def as_minio(_method, query, _path):
        return (200, NO_UPLOADS) if "uploads" in query and query["prefix"] != ["minio/job/output-1"] else None

    def unfinished():
        return cluster.s3.files.call_s3("list_multipart_uploads", Bucket=BUCKET, Prefix="minio/").get("Uploads")

    proxy.intercept, storage = cut_off, Bucket(f"s3://{BUCKET}/minio")
    with pytest.raises(StorageAwayError):
        storage.put("job", "output-1", large)
    assert unfinished()
    proxy.intercept = as_minio
    storage.remove("job")
    assert not unfinished() and not objects(cluster, "minio")


def test_a_job_with_more_files_than_one_listing_holds_is_removed_whole(cluster, proxy):
    cluster.s3.files.pipe({f"{BUCKET}/many/job/export-{number}": b"1" for number in range(1001)})
    proxy.intercept = lambda *_request: None
    Bucket(f"s3://{BUCKET}/many").remove("job")
    assert not objects(cluster, "many")
