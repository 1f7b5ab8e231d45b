FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends npm
WORKDIR /source
COPY . .
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .
RUN python -m venv --without-pip /opt/tenon \
    && pip --python /opt/tenon/bin/python install --no-cache-dir --only-binary :all: --constraint constraints.txt /wheel/*.whl obstore

FROM python:3.11-slim-bookworm
# The base image ships no bytecode, and a read-only container could not keep it.
RUN python -m compileall -q -x '/(tests?|site-packages)/' /usr/local/lib/python3.11
# A new volume takes the owner of the folder that it is first mounted on.
RUN useradd --uid 10001 --user-group --no-create-home tenon \
    && install -d -o tenon -g tenon -m 700 /data /secrets \
    && cd /secrets \
    && install -d -o tenon -g tenon -m 755 postgres identity metadata registry marketplace records automation
COPY --from=build /opt/tenon /opt/tenon
ENV PATH=/opt/tenon/bin:$PATH
USER 10001:10001
WORKDIR /data
EXPOSE 3000 50051
ENTRYPOINT ["tenon"]
CMD ["serve", "--host", "0.0.0.0", "--data", "/data"]
