//! A small web host on loopback, with or without TLS, for the demo and the tests.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

pub struct Listening {
    pub origin: String,
    /// Of the new authority that signed a secure host's certificate. Its key is already forgotten.
    pub certificate_pem: Option<String>,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Listening {
    pub async fn plain() -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self { origin: format!("http://{}", listener.local_addr()?), certificate_pem: None, listener, tls: None })
    }

    pub async fn secure() -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, format!("agentdex at {}", listener.local_addr()?));
        let authority = rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate()?)?;
        let key = rcgen::KeyPair::generate()?;
        let certificate =
            rcgen::CertificateParams::new([Ipv4Addr::LOCALHOST.to_string()])?.signed_by(&key, &authority)?;
        let config = rustls::ServerConfig::builder_with_provider(crate::platform::web::tls_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
        Ok(Self {
            origin: format!("https://{}", listener.local_addr()?),
            certificate_pem: Some(authority.pem()),
            listener,
            tls: Some(Arc::new(config).into()),
        })
    }

    /// Serves until the handle is dropped.
    pub fn serve(self, site: Router) -> AbortOnDropHandle<()> {
        AbortOnDropHandle::new(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = self.listener.accept().await {
                let tls = self.tls.clone();
                let site = site.clone();
                connections.spawn(async move {
                    match tls {
                        Some(tls) => answer(tls.accept(stream).await.ok()?, site).await,
                        None => answer(stream, site).await,
                    }
                });
                while connections.try_join_next().is_some() {}
            }
        }))
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, site: Router) -> Option<()> {
    hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(site))
        .await
        .ok()
}
