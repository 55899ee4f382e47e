FROM node:22-slim AS dashboard
WORKDIR /source/frontend
COPY frontend/package.json frontend/package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY frontend ./
COPY examples ../examples
RUN npm run build

FROM python:3.11-slim AS build
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv /opt/pullcord && /opt/pullcord/bin/pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY frontend/build_hook.py frontend/
COPY examples examples
COPY pullcord pullcord
COPY pytest_pullcord pytest_pullcord
COPY workflows_app workflows_app
COPY --from=dashboard /source/workflows_app/dashboard workflows_app/dashboard
RUN /opt/pullcord/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home pullcord && install -d -m 700 -o pullcord /var/lib/pullcord
# Compose runs it as the kubeconfig's owner, and a new volume takes this folder's mode.
RUN install -d -m 1777 /artifacts
COPY --from=build /opt/pullcord /opt/pullcord
ENV PATH=/opt/pullcord/bin:$PATH PULLCORD_HOME=/var/lib/pullcord PYTHONUNBUFFERED=1
USER 10001
VOLUME /var/lib/pullcord
EXPOSE 8000
ENTRYPOINT ["pullcord"]
CMD ["serve", "--host", "0.0.0.0"]
