"""A real Schema Registry: Apicurio's, which speaks Confluent's API. It is fetched from Maven Central once."""

import hashlib
import io
import subprocess
import tarfile
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

from platformdirs import user_cache_path

from rig import until
from seqtide.local.broker import free_port
from seqtide.local.jars import java

NAME, VERSION = "apicurio-registry-app", "2.3.1.Final"
SHA256 = "be3a1b4358cf0e4a1b11a8a4dca04ea9c25f575fb70a9fc93d3f2df0f8fbbfd8"


def runner():
    folder = user_cache_path("seqtide") / f"{NAME}-{VERSION}"
    if not folder.exists():
        url = f"https://repo.maven.apache.org/maven2/io/apicurio/{NAME}/{VERSION}/{NAME}-{VERSION}-all.tar.gz"
        with urllib.request.urlopen(url, timeout=120) as response:
            archive = response.read()
        assert hashlib.sha256(archive).hexdigest() == SHA256
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(partial := folder.with_suffix(".part"), filter="data")
        partial.rename(folder)
    return folder / f"{NAME}-{VERSION}-runner.jar"


class SchemaRegistry:
    def __init__(self, folder):
        self.port, self.log = free_port(), folder / "registry.log"
        self.url = f"http://127.0.0.1:{self.port}/apis/ccompat/v6"

    def __enter__(self):
        options = ["-XX:TieredStopAtLevel=1", "-Xmx512m", "-Dquarkus.http.host=127.0.0.1"]
        command = [java(), *options, f"-Dquarkus.http.port={self.port}", "-jar", runner()]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.log.parent)
        try:
            until(self._answers, "the Schema Registry", 180)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), urllib.request.urlopen(self.url + "/subjects", timeout=10):
            return True


@contextmanager
def gateway(url, answer=lambda request: None, tls=None):
    """The URL of a server before the registry. It passes on each request that `answer` gives no (status, body) for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            try:
                status, body = answer(self) or (200, urllib.request.urlopen(url + self.path).read())
            except urllib.error.HTTPError as error:
                status, body = error.code, error.read()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()
