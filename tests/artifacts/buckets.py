"""S3 servers of the tests' own, on loopback."""

import json
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.renderers import seaweedfs_program
from tests.support.stores import free_port
from tests.support.waiting import wait_for

BUCKET, KEY, SECRET = "results", "tester", "only-for-tests"


def settings_for(port):
    """With nobody's own AWS settings, and no search for credentials."""
    return {
        "PULLCORD_ARTIFACT_STORE": f"s3://{BUCKET}/kept",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        "AWS_EC2_METADATA_DISABLED": "true",
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
    }


@contextmanager
def seaweedfs():
    """Gives the settings for its bucket, and a way to list the keys in that."""
    with tempfile.TemporaryDirectory(prefix="pullcord-s3-") as folder:
        identity = {
            "name": KEY,
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin"],
        }
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{use}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for use in ("", ".grpc")
        }
        command = [
            *(seaweedfs_program(), "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-volume.max=100"),
            *("-master.volumeSizeLimitMB=256", "-volume.minFreeSpace=0", "-s3.port.iceberg=0"),
            *(f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        settings = settings_for(ports["s3.port"])
        client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=settings["AWS_ENDPOINT_URL_S3"],
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
            config=Config(proxies={}, retries={"total_max_attempts": 1}),
        )

        def takes_objects():
            assert process.poll() is None, Path(folder, "log").read_text()
            try:
                if not client.list_buckets().get("Buckets"):
                    client.create_bucket(Bucket=BUCKET)
                return client.put_object(Bucket=BUCKET, Key="bystander", Body=bytes(100_000))
            except (BotoCoreError, ClientError):
                return None

        def keys():
            return [each["Key"] for each in client.list_objects_v2(Bucket=BUCKET)["Contents"]]

        with (
            Path(folder, "log").open("w") as log,
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
        ):
            try:
                wait_for(takes_objects, 180, what="SeaweedFS")
                yield settings, keys
            finally:
                process.kill()


class _Slow(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.is_over.wait(0 if "/checks/" in self.path else 1)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_DELETE = do_PUT

    def log_message(self, *_):
        pass


@contextmanager
def slow_bucket():
    """Gives the settings for one that takes a second for each file, and keeps none."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Slow) as server:
        server.is_over = threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield settings_for(server.server_port)
        finally:
            server.is_over.set()
            server.shutdown()
