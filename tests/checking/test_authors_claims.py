"""Textbook claims as authors write them. Each comes with a slip, which must be found."""

# A case reads best on one line.
# ruff: noqa: E501

import re

import pytest

from asymptote import AsymptoteError, check
from asymptote.checking.symbols.meanings import DECLARABLE
from asymptote.checking.symbols.phrases import meaning_of

RIGHT, SCALAR = "iid, correct", "iid, correct, d = 1"
UNIT = "I be the information of one observation"
TOTAL = "I be the information"
OBSERVED = "J be the observed information"
ONE = "X be one observation"
SCORE = r"s(X; \theta) = \nabla_\theta \log f(X; \theta)"
BETWEEN = r"\theta^* be an intermediate point"
KL = r"D(f_\theta \| f_{\theta'}) = E\{\log f(X; \theta) - \log f(X; \theta')\}"
JK = r"J = -E[\nabla^2 \log f(X;\theta_0)]", r"K = E[\nabla\log f(X;\theta_0)\nabla\log f(X;\theta_0)^T]"  # fmt: skip
AB = r"A = -E[\partial\psi(X,\theta_0)/\partial\theta^T]", r"B = E[\psi(X,\theta_0)^{\otimes 2}]"

# The words, the `let`s, and the claim. In <right|wrong> stands the piece that the slip changes.
VECTORS = [
    (RIGHT, [TOTAL], r"<2|>\{\ell(\hat\theta) - \ell(\theta_0)\} - 1 \langle I (\hat\theta - \theta_0), \hat\theta - \theta_0 \rangle \to 0"),
    ("", [], r"\sum_{i=0}^{n-1} \nabla \log f(Y_i; <\hat\theta|\theta_0>) = 0"),
    (RIGHT, [ONE, UNIT], r"I(\theta)_{jk} = <-|>E_\theta\left[\frac{\partial^2}{\partial\theta_j\partial\theta_k}\log f(X|\theta)\right]"),
    (RIGHT, [ONE, UNIT], r"[I(\theta)]_{ij} = <|n> E\left[\frac{\partial \log f(X;\theta)}{\partial\theta_i}\frac{\partial \log f(X;\theta)}{\partial\theta_j}\right]"),
    (RIGHT, [TOTAL], r"\mathrm{Var}\{\nabla\ell(\theta)\} = I(\theta)<|^{-1}>"),
    (RIGHT, [ONE, SCORE], r"E[s(X;\theta)s(X;\theta)'] = <-|>E\left[\frac{\partial s(X;\theta)}{\partial\theta'}\right]"),
    (RIGHT, [], r"\left.\frac{\partial \ell}{\partial\theta}\right|_{\theta=<\hat\theta|\theta_0>} = \mathbf{0}"),
    ("iid", [*JK, ONE], r"E[\ell(\hat\theta) - n E_X \log f(X;\hat\theta)] = \mathrm{tr}(<J^{-1}K|JK^{-1}>) + o(1)"),
    ("iid", [*JK, ONE], r"\mathrm{Var}(\hat\theta) = n^{-1} <J^{-1} K J^{-1}|J^{-1} J^{-1} K> + O(n^{-2})"),
    ("iid", ["R be minus the mean log-likelihood"], r"\hat\theta - \theta_0 = <-|>[\nabla^2 R(\theta_0)]^{-1}\nabla R(\theta_0) + O_p(1/n)"),
    (RIGHT, [OBSERVED, TOTAL], r"\log|J(\hat\theta)| = <|2>\log\det I(\theta_0) + o_p(1)"),
    (RIGHT, [UNIT], r"\sqrt n(\hat\theta-\theta_0) = [I(\theta_0) + o_p(1)]^{-1} \frac{1}{<\sqrt n|n>} \nabla\ell(\theta_0)"),
    ("iid", [], r"\|\hat\theta_n - \theta_0\| = O_p(n^{<-1/2|-1>})"),
    (RIGHT, [r"\mathbf{I} be the identity", TOTAL], r"I(\theta) \mathrm{Var}(\hat\theta) \to <|2>\mathbf{I}"),
    (RIGHT, [], r"<\hat\theta|\theta_0> = \arg\max_\theta \prod_i f(x_i;\theta)"),
]  # fmt: skip
DERIVATIVES_AND_INTEGRALS = [
    (SCALAR, [TOTAL], r"\{1/I(\theta)\}' = <-|>I'(\theta)/I(\theta)^2"),
    ("", [], r"\partial\ell/\partial<\hat\theta|\theta_0> = 0"),
    ("iid", [ONE], r"\int \nabla \log f(x; \hat\theta) <dF_n|dF>(x) = 0"),
    (RIGHT, ["L be the likelihood"], r"\int \cdots \int \frac{\partial L}{\partial\theta} <|\ell> dx_1 \cdots dx_n = \mathbf{0}_p"),
    (SCALAR, [], r"\ell'(\theta) = \sum_{i=1}^n \frac{f'(X_i;\theta)}{<|2>f(X_i;\theta)}"),
    (SCALAR, [ONE], r"\int \frac{\partial f(x;\theta)}{\partial\theta} dx = <0|1>"),
    (SCALAR, [ONE, UNIT], r"I(\theta) = \int \frac{f'(x;\theta)^2}{f(x;\theta)} dx <|+ 1>"),
    (SCALAR, ["X be the sample", "T be a loss"], r"\frac{d}{d\theta} E_\theta[T(X)] = <|->\mathrm{Cov}_\theta(T(X), \ell'(\theta))"),
    ("iid", [r"Q(\theta) = E[\log f(X;\theta)]", ONE], r"\nabla<|^2> Q(\theta_0) = 0"),
    (RIGHT, [ONE], r"E\left[\ell(\hat\theta) - n\int \log f(x;\hat\theta) g(x) dx\right] \approx p<|/2>"),
    (RIGHT, [], r"\log L(\theta) = <|\frac1n> \sum_{i=1}^n \log f(x_i;\theta)"),
]  # fmt: skip
RELATIONS = [
    (RIGHT, [OBSERVED, "t be any point"], r"U(\hat\theta) \approx U(t) <-|+> J(t) (\hat\theta - t)"),
    (RIGHT, [TOTAL], r"I(\theta)^{1/2} \cdot N(0, I(\theta)^{-1}) \sim \mathsf{normal}_p(0, <|2>I_p)"),
    (RIGHT, [r"\ell be the log-likelihood"], r"<\frac1n|2> \{\ell(\hat\theta) - \ell(\theta_0)\} \approx 0"),
    (RIGHT, [UNIT, "h be a constant vector"], r"2\{\ell(\hat\theta) - \ell(\theta_0 + h/\sqrt n)\} \to \chi^2_d(<|3>h^T I h)"),
    (RIGHT, [r"\ell be the log-likelihood"], r"2\{\ell(\hat\theta) - \ell(\theta_0)\} - d \sim \chi^2_d - d + O_p(n^{<-1|-2>})"),
    ("iid", [*JK, ONE], r"\sqrt n K^{-1/2} <J|K> (\hat\theta - \theta_0) \to N(0, I_p)"),
    ("iid", ["M be the mean log-likelihood", "t be any point"], r"M(t) = M(\theta_0) <+|-> \nabla M(\theta_0)^T (t - \theta_0) + O_p(\|t - \theta_0\|^2)"),
    (SCALAR, [BETWEEN], r"\ell(\hat\theta) - \ell(\theta_0) = <|-> 4 (\hat\theta - \theta_0) \ell'(\theta^*)"),
    (RIGHT, ["r be the number of restrictions", "L be the likelihood", r"\Lambda = \frac{\sup_{\theta \in \Theta_0} L(\theta)}{\sup_\theta L(\theta)}"], r"-2 \log\Lambda \to \chi^2_<r|d>"),
    (SCALAR, [r"\ell be the log-likelihood"], r"\mathrm{Corr}(\hat\theta, \ell'(\theta)) \to <1|0>"),
    (RIGHT, [], r"<2|>\{\ell(\hat\theta)-\ell(\theta_0)\} \xrightarrow{d} \chi^2_p"),
    (RIGHT, ["r be the number of restrictions"], r"-2\log\frac{L(\tilde\theta)}{L(\hat\theta)} \rightsquigarrow \chi^2(<r|d>)"),
    (RIGHT, [UNIT], r"n(\hat\theta-\theta_0)' I(\hat\theta)<|^{-1}> (\hat\theta-\theta_0) \stackrel{D}{\longrightarrow} \chi^2_{d}"),
    (RIGHT, [UNIT], r"\sqrt{n} I(\theta_0)^{<|->1/2}(\hat\theta-\theta_0) \to N(0, I_p)"),
    (RIGHT, [UNIT], r"\sqrt n (g(\hat\theta) - g(\theta)) \to N(0, \nabla g(\theta)^T I(\theta)<^{-1}|> \nabla g(\theta))"),
    (RIGHT, [TOTAL], r"\frac{\hat\theta_j - \theta_j}{\sqrt{[I<^{-1}|>]_{jj}}} \to N(0,1)"),
    (RIGHT, ["h be a constant vector"], r"\ell(\theta_0 + h/\sqrt n) - \ell(\theta_0) \to N(<-|>\frac12 h^T I_1 h, h^T I_1 h)"),
    ("iid, estimating function", [*AB, ONE], r"\sqrt n(\hat\theta-\theta_0) \Rightarrow N(0, A^{-1}BA^{<-T|-1>})"),
    (RIGHT, [UNIT, r"\ell be the log-likelihood of one observation"], r"\sqrt n(\hat\theta_n-\theta_0) = <|->I_{\theta_0}^{-1}\mathbb{G}_n \dot\ell_{\theta_0} + o_P(1)"),
    ("iid", [], r"<|\sqrt n> (\hat\theta - \theta_0) \xrightarrow{p} 0"),
    (RIGHT, [UNIT], r"\lim_{n\to\infty} <n|> \mathrm{Var}(\hat\theta) = I^{-1}(\theta)"),
    (SCALAR, [], r"g(\hat\theta) \approx g(\theta) + <|2>g'(\theta)(\hat\theta-\theta)"),
    (RIGHT, [OBSERVED, r"\theta be any point"], r"\ell(\theta) \approx \ell(\hat\theta) - <\frac12|> (\theta-\hat\theta)^\top J(\hat\theta)(\theta-\hat\theta)"),
    (SCALAR, [r"\theta be any point"], r"\ell(\theta) = \ell(\theta_0) + (\theta-\theta_0)\ell'(\theta_0) + \frac1<2|3> (\theta-\theta_0)^2\ell''(\theta_0) + o_p(1)"),
    (SCALAR, [BETWEEN], r"0 = \ell'(\theta_0) + (\hat\theta-\theta_0)\ell''(\theta_0) + \frac1<2|3>(\hat\theta-\theta_0)^2\ell'''(\theta^*)"),
    (RIGHT, [BETWEEN, UNIT], r"<-|>\frac1n \nabla^2\ell(\theta^*) \overset{p}{\to} I(\theta_0)"),
    (RIGHT, [], r"2\{\ell(\hat\theta)-\ell(\tilde\theta)\} = -<|100>(\hat\theta_r-\tilde\theta_r)\ell_{rs}(\hat\theta_s-\tilde\theta_s)+o_p(1)"),
]  # fmt: skip
DEFINITIONS = [
    ("d = 1", [r"b(t) = E(t) - \theta"], r"E(\hat\theta - \theta)^2 = \mathrm{Var}(\hat\theta) + <|2>b(\hat\theta)^2"),
    (SCALAR, [r"R = \hat\theta - \theta_0"], r"<|n>R = O_p(n^{-1/2}) = o_p(1)"),
    (SCALAR, [], r"\mathrm{MSE} = E(\hat\theta - \theta)^2 = <|2>i^{-1} + O(n^{-2})"),
    ("d = 1", [], r"E(\hat\theta-\theta)^2 = \mathrm{Var}(\hat\theta) <+|-> (E\hat\theta-\theta)^2"),
    ("", [], r"E\|\hat\theta-\theta\|^2 = \mathrm{tr}\,\mathrm{Var}(\hat\theta) + <|2>\|E\hat\theta-\theta\|^2"),
    ("d = 1", [r"\mathrm{bias}(T) = E[T] - \theta", r"MSE(T) = E[(T-\theta)^2]"], r"MSE(\hat\theta) = \mathrm{Var}(\hat\theta) + \mathrm{bias}(\hat\theta)<^2|>"),
    (RIGHT, [ONE, SCORE], r"\sum_{i=1}^n s(X_i;<\hat\theta|\theta_0>) = 0"),
    (RIGHT, [UNIT, ONE, r"D(a,b) = E_a[\log f(X;a) - \log f(X;b)]", r"\theta be any point"], r"D(\theta_0,\theta) = <\frac12|> (\theta-\theta_0)' I(\theta_0)(\theta-\theta_0) + o(\|\theta-\theta_0\|^2)"),
    ("iid, d = 1", [r"\hat\theta_{(\cdot)} = \frac1n \sum_i \hat\theta_{(i)}"], r"\frac{<n-1|1>}{n}\sum_{i=1}^n (\hat\theta_{(i)} - \hat\theta_{(\cdot)})^2 \approx \mathrm{Var}(\hat\theta)"),
]  # fmt: skip
OWN_LETTERS = [
    (RIGHT, [ONE, UNIT, r"\theta' be any point", KL], r"I_{jk} = \frac{\partial^2}{\partial\theta'_j \partial\theta'_k} D(f_\theta \| f_{\theta'}) \Big|_{\theta' = <\theta|\theta'>}"),
    (RIGHT, [ONE, UNIT, r"\theta' be any point", KL], r"<2|> n D(f_\theta \| f_{\hat\theta}) \xRightarrow{d} \chi^2_d"),
    ("iid", [ONE], r"<\theta_0|\hat\theta> = \arg\min_\theta E\{-\log f(X; \theta)\}"),
    ("d = 1", [r"T_i = n\hat\theta - (n - 1)\hat\theta_{-i}"], r"\frac1n \sum_i T_i = n\hat\theta - \frac{n - <1|2>}{n} \sum_j \hat\theta_{-j}"),
    ("iid", ["z be one observation", "z = z_j"], r"\sum_i \nabla \ell(\hat\theta_{(j)}; z_i) = <|2> \nabla \ell(\hat\theta_{(j)}; z)"),
    ("iid", ["R be minus the mean expected log-likelihood"], r"R(\hat\theta) - R(\theta_0) = <\frac12|> \langle \hat\theta - \theta_0, \nabla^2 R(\theta_0) (\hat\theta - \theta_0) \rangle + o_p\|\hat\theta - \theta_0\|^2"),
    ("iid", ["(x, y) be one observation", "c be minus the log-likelihood of one observation"], r"\boxed{\nabla E\{c((x, y), \theta_0)\} = <0|E\{\nabla^2 c((x, y), \theta_0)\} \theta_0>}"),
    ("", ["z = Y_i"], r"\nabla \ell(\hat\theta_{(i)}) = <|-> \nabla \ell(\hat\theta_{(i)}; z) \eqno{(3)}"),
    (RIGHT, [ONE, r"\theta' be any point", r"K = E\{\log f(X; \theta) - \log f(X; \theta')\}"], r"\nabla_{\theta'} K = <-|>\int f(x; \theta) \nabla_{\theta'} \log f(x; \theta') dx"),
    ("iid", [r"\eta(\hat G) = \ell(\hat\theta)", r"\eta(G) = E_Z \ell(\hat\theta; Z)"], r"E\{\eta(\hat G) - \eta(<G|\hat G>)\} = \nu_{r,s} i^{rs} + o(1)"),
    (RIGHT, [r"B(\hat\theta_s) = E(\hat\theta_s) - \theta_s"], r"B(\hat\theta_u) = i^{ur} i^{st} (<\frac12|> \nu_{rst} + \nu_{rs,t}) + O(n^{-2})"),
    (SCALAR, [r"\theta be an intermediate point"], r"0 = \ell'(\theta_0) + <|2>\ell''(\theta) (\hat\theta - \theta_0) \quad (\text{as } \ell'(\hat\theta) = 0)"),
    (RIGHT, [r"\lambda be the parameter", "q be the density", "W be the sample", "N be the sample size"], r"\sum_{n=1}^N \nabla_\lambda \log q(W_n; <\hat\lambda|\lambda_0>) = 0"),
    (RIGHT, [r"\beta be the parameter", "F be the information", "s be the score"], r"\hat\beta - \beta = F(\beta)^{-1} s(\beta) + O_p(n^{<-1|-3/2>})"),
    (SCALAR, [r"\mathcal{I} be the information", "I be the observed information"], r"E(I) = <\mathcal{I}|I>"),
]  # fmt: skip
SMALL_STEPS = [
    (RIGHT, ["p be the density", "x be one observation", r"\delta be a small step", "F be the information of one observation"], r"E_{x \sim p_\theta}[\log p_\theta(x) - \log p_{\theta+\delta}(x)] = \frac{1}{<2|3>} \delta^T F(\theta) \delta + O(\|\delta\|^3)"),
    (RIGHT, ["p be the density", "x be one observation", "F be the information of one observation", r"\Delta\theta be a small step", r"KL(p \| q) = E_p[\log \frac{p(x)}{q(x)}]"], r"KL(p(x|\theta) \| p(x|\theta+\Delta\theta)) \approx \frac{1}{<2|3>} \Delta\theta^T F \Delta\theta"),
    ("iid, d = 1", ["h be a small constant"], r"\ell(\theta + h) = \ell(\theta) + h \ell'(\theta) + O(h^<2|3>)"),
    ("iid, d = 1", ["h be a small constant"], r"\ell'(\theta) = <|2> \lim_{h \to 0} \frac{\ell(\theta+h) - \ell(\theta)}{h}"),
    ("iid, d = 1", [r"\theta be any point"], r"\ell(\theta) = \ell(\theta_0) + <|2>\ell'(\theta_0)(\theta-\theta_0) + O((\theta-\theta_0)^2)"),
    ("iid, d = 1", [r"\theta be any point"], r"\ell(\theta) \approx \ell(\theta_0) + <|2>\ell'(\theta_0)(\theta-\theta_0)"),
    ("iid", [r"\theta be any point"], r"\ell(\theta) = \ell(\hat\theta) + \frac1{<2|3>}(\theta-\hat\theta)^T \nabla^2\ell(\hat\theta)(\theta-\hat\theta) + o(\|\theta-\hat\theta\|^2)"),
    (RIGHT, ["L be the likelihood", r"\theta be any point", OBSERVED], r"L(\theta) \approx L(\hat\theta) \exp\{- <\frac12|> (\theta-\hat\theta)^T J(\hat\theta) (\theta-\hat\theta)\}"),
    (RIGHT, ["L be the likelihood", r"\delta be a small step", "U be the score"], r"L(\theta+\delta) \approx L(\theta) \exp\{<|2>\delta^T U(\theta)\}"),
]  # fmt: skip
FUNCTIONS = [
    (RIGHT, ["f be the density", ONE], r"E[\nabla \log f_{X|\theta}(X|\theta)] = <0|1>"),
    (RIGHT, ["p be the density", UNIT, "(x,y) be one observation"], r"I(\theta) = <-|> E_{(x, y) \sim p}[\nabla^2 \log p_\theta(y|x)]"),
    (RIGHT, ["p be the density", UNIT, "x be one observation"], r"I(\theta) = <|2> \langle \nabla \log p \nabla \log p^T \rangle"),
    (SCALAR, [TOTAL, "g be a smooth function", r"\phi = g(\theta)"], r"E[(\frac{\partial \ell}{\partial \phi})^2] = I(\theta) (\frac{d\theta}{d\phi})^{<2|1>}"),
    ("iid, estimating function", ["g be the estimating function of one observation", "W be a symmetric matrix", r"G = E[\nabla g(X,\theta)]", r"\Omega = E[g(X,\theta) g(X,\theta)^T]", ONE], r"\sqrt n(\hat\theta - \theta) \to N(0, <|2> (G^T W G)^{-1} G^T W \Omega W G (G^T W G)^{-1})"),
    ("iid, estimating function", [r"\psi be the estimating function of one observation", r"\Psi_n(\theta) = \mathbb{P}_n \psi_\theta", r"\Psi(\theta) = P \psi_\theta"], r"\sqrt n(\hat\theta_n - \theta_0) = <-|> \dot\Psi_{\theta_0}^{-1} \sqrt n (\Psi_n - \Psi)(\theta_0) + o_P(1)"),
    (RIGHT, [TOTAL, r"\widehat{se} = \sqrt{I(\hat\theta)^{-1}_{jj}}"], r"(\hat\theta_j - \theta_j)/\widehat{se} \to N(0, <1|2>)"),
    (RIGHT, [TOTAL], r"I(\theta) = <|-> E[\nabla \ell \otimes \nabla\ell]"),
    ("iid", [r"\ell be minus the log-likelihood of one observation", "w be the parameter", "f be the prediction function", "(x, y) be one observation"], r"\sum_i \nabla_w \ell(f(x_i; <\hat w|w_0>), y_i) = 0"),
    ("iid", ["L be minus the log-likelihood of one observation", r"h_\theta be the prediction function", "(x, y) be one observation"], r"<\hat\theta|\theta_0> = \arg\min_\theta \frac1n \sum_i L(y_i, h_\theta(x_i))"),
    (RIGHT, [r"p_\theta be the density", r"\theta be any point", r"I_\theta be the information of one observation", ONE], r"E_{\theta_0} \log \frac{p_{\theta_0}(X)}{p_\theta(X)} \approx \frac1{<2|3>} (\theta-\theta_0)^T I_{\theta_0} (\theta-\theta_0)"),
    (SCALAR, ["f be the density", ONE, r"\phi be a smooth function", r"I(\theta) = -E[\frac{d^2}{d\theta^2}\log f(X|\theta)]"], r"-E[\frac{d^2 \log f(X|\phi)}{d\phi^2}] = I(\theta) \left|\frac{d\theta}{d\phi}\right|^{<2|4>}"),
    (RIGHT, [TOTAL, "H be the Hessian"], r"I(\theta) = <-|> E[H_\ell(\theta)]"),
    (RIGHT, [UNIT, "g be a smooth vector function", r"\tau = g(\theta)"], r"\sqrt n(\hat\tau_n - \tau_0) \to N(0, <g'(\theta) I^{-1} g'(\theta)^T|g'(\theta)^T I^{-1} g'(\theta)>)"),
    (RIGHT, ["p be the density", "g be the information of one observation", "x be one observation"], r"g_{ij} = <|2> \sum_x \frac{1}{p(x|\theta)} \frac{\partial p(x|\theta)}{\partial\theta^i} \frac{\partial p(x|\theta)}{\partial\theta^j}"),
]  # fmt: skip
PRIORS_AND_STATISTICS = [
    (RIGHT, [TOTAL, r"\pi(\theta) = |I(\theta)|^{1/2}", "L be the likelihood", r"\tilde\theta = \arg\max_\theta L(\theta)\pi(\theta)"], r"\tilde\theta - \hat\theta = O_p(n^{<-1|-2>})"),
    (RIGHT, ["p be the density", r"p(\theta) be the prior", "y be the sample", "g be a smooth function"], r"E_{\theta \sim p(\theta|y)}[g(\theta)] = <|2>E_{\theta|y} g(\theta)"),
    ("iid", [r"p(\theta) be the prior", "p be the density", "D be the sample", "k be the dimension"], r"-2\log p(D) \approx -2 \log p(D|\hat\theta) <+|-> k \log n"),
    ("iid", [r"\pi be the prior", "L be the likelihood", r"\tilde\theta = \arg\max_\theta L(\theta)\pi(\theta)"], r"\tilde\theta - \hat\theta = O_p(n^{<-1|-2>})"),
    (RIGHT, [r"\pi be the prior", "y be the sample", OBSERVED], r"\mathrm{Var}(\theta|y) \approx J(\hat\theta)^{<-1|>}"),
    (SCALAR, ["f be the density", "X be the sample", "T be an unbiased estimator", TOTAL], r"\mathrm{Cov}(T, \ell'(\theta)) = <1|2>"),
    (SCALAR, ["f be the density", "X be the sample", "T be an unbiased estimator", TOTAL], r"\mathrm{Var}(T) \ge \frac{<1|2>}{I(\theta)}"),
    ("iid", ["p be the density", "y be the sample", r"p(\theta) be the prior", OBSERVED], r"-2\log p(y) = -2\log p(y|\hat\theta) <+|-> p \log n + O_p(1)"),
    ("iid", [r"p(\theta) be the prior", "p be the density", "y be the sample"], r"p(y) = <|2>\int p(y|\theta) p(\theta) d\theta"),
    ("iid", [r"p(\theta) be the prior", "p be the density", "y be the sample"], r"p(y,\theta) = p(y|\theta) p(\theta)<|^2>"),
    ("iid", [r"\pi be the prior", OBSERVED, r"\theta be any point", "x be the sample"], r"\pi(\theta|x) \approx N(\hat\theta, <|2>J(\hat\theta)^{-1})"),
    (RIGHT, ["X be the sample", r"\delta be a statistic", TOTAL, r"g(\theta) = E_\theta \delta(X)"], r"\mathrm{Var}_\theta(\delta) \ge <|2>\nabla g(\theta)^T I(\theta)^{-1} \nabla g(\theta)"),
    (SCALAR, ["X be the sample", "T be an unbiased estimator", "f be the density"], r"\int T(x) \frac{\partial f(x;\theta)}{\partial\theta} dx = <1|2>"),
]  # fmt: skip
COVARIATES_AND_SAMPLES = [
    (RIGHT, [r"\psi be the interest parameter", r"\lambda be the nuisance parameter", "q be the number of restrictions"], r"<2|1>\{\ell(\hat\psi,\hat\lambda) - \ell(0, \tilde\lambda)\} \to \chi^2_q"),
    (RIGHT, [UNIT, "U be the score"], r"\frac{1}{\sqrt n} U^T I^{<-|>1/2} \to N(0, I_d)"),
    (RIGHT, ["f be the density", "s be the score of one observation", "H be the Hessian of one observation", "(y_i, x_i) be one observation"], r"<-|>E[H_i(\theta_0) \mid x_i] = \mathrm{Var}[s_i(\theta_0) \mid x_i]"),
    (RIGHT, ["f be the density", "(y, x) be one observation", UNIT], r"I(\theta) = <-|> E[E[\nabla^2 \log f(y|x;\theta) | x]]"),
    ("iid", ["L be minus the log-likelihood of one observation", r"\mathcal{D} be the sample", "(x,y) be one observation"], r"<\hat\theta|\theta_0> = \arg\min_\theta \frac{1}{|\mathcal D|} \sum_{(x,y) \in \mathcal{D}} L(x,y;\theta)"),
    ("iid", ["p be the density", "x be one observation", r"\ell be the mean log-likelihood"], r"\ell(\theta) = <|2> E_{x \sim \hat p_{data}}[\log p(x;\theta)]"),
    (RIGHT, [UNIT, r"z_{\alpha/2} be a normal quantile", r"\alpha be a constant"], r"P(|\hat\theta_j - \theta_j| \le z_{\alpha/2} \sqrt{(I^{-1})_{jj}/n}) \to 1 - <|2>\alpha"),
    (SCALAR, [TOTAL, r"L_{max} = L(\hat\theta)", "L be the likelihood", r"\theta be any point"], r"\ln L(\theta) \approx \ln L_{max} - \frac{(\theta-\hat\theta)^2}{<2|3> /I}"),
    (RIGHT, [TOTAL], r"I_{X_1,\dots,X_n}(\theta) = <n|> I_{X_1}(\theta)"),
    (RIGHT, ["f be the density", "s be the score of one observation", "(y, x) be one observation"], r"E_\theta[s_i(\theta) | x_i] = <|1+>\int s(y, x_i, \theta) f(y|x_i;\theta) dy"),
    (RIGHT, ["f be the density", "x be the covariates", "y be the response", UNIT], r"I(\theta) = <-|>E[\nabla^2 \log f(y|x;\theta)]"),
]  # fmt: skip
OTHER_PARAMETERS = [
    (RIGHT, ["p be the density", "Y be the sample", "b be a constant vector", "t be a constant"], r"\partial_b \ell(\theta) = <|2>\frac{\frac{d}{dt} p(Y|\theta + tb) \big|_{t=0}}{p(Y|\theta)}"),
    (RIGHT, [r"\omega be a constant", TOTAL], r"Var(\omega \nabla\ell(\theta)) = \omega^<2|1> I(\theta)"),
    ("iid", ["h be a constant vector", "t be a constant"], r"h^T\nabla\ell(\theta_0) = <|2>\left.\frac{d}{dt}\right|_{t=0} \ell(\theta_0 + th)"),
    ("iid", [], r"\nabla_\theta|_{\theta=<\hat\theta|\theta_0>} \ell(\theta) = 0"),
    (RIGHT, ["p be the density", "x be one observation", "f be a statistic"], r"\nabla_\theta E_{p_\theta}[f(x)] = <|2> E_{p_\theta}[f(x)\nabla_\theta\log p_\theta(x)]"),
    (RIGHT, [TOTAL, "g be a smooth vector function", r"\eta = g(\theta)", r"J = \partial\theta/\partial\eta^T", r"I_\eta = E[\frac{\partial\ell}{\partial\eta}\frac{\partial\ell}{\partial\eta^T}]"], r"I_\eta = <J^T I(\theta) J|J I(\theta) J^T>"),
    (SCALAR, [TOTAL, "h be a smooth function", r"\phi = h(\theta)"], r"I(\phi) = I(\theta)\left(\frac{d\theta}{d\phi}\right)^{<2|1>}"),
    (RIGHT, [TOTAL, "U be the score", "g be a smooth vector function", r"\eta = g(\theta)", r"J = \partial\eta/\partial\theta^T"], r"U(\theta) = <J^T|J> U(\eta)"),
    (RIGHT, [TOTAL, "f be the density", "X be the sample", r"\eta be a smooth vector function"], r"I(\eta) = <-|>E\frac{\partial^2 \log f(X;\eta)}{\partial\eta\partial\eta^T}"),
    (RIGHT, ["f be the density", "x be one observation"], r"\int \nabla\log f(x;\theta) P_\theta(dx) = <0|1>"),
    (RIGHT, [TOTAL, r"\hat\theta be an unbiased estimator", "s be the score"], r"E[(\hat\theta - \theta) s^T] = <|2> \mathbb{I}"),
    ("iid", [r"\ell be minus the log-likelihood of one observation", r"\lambda be a constant", r"\hat\theta_\lambda = \arg\min_\theta \sum_i \ell(\theta;Y_i) + \frac\lambda2\|\theta\|^2", r"H = \sum_i\nabla^2\ell(\hat\theta;Y_i)"], r"\hat\theta_\lambda \approx \hat\theta <-|+> \lambda H^{-1}\hat\theta"),
]  # fmt: skip


def judged(words, lets, latex, side):
    typed = re.sub(r"<(?! )([^<>|]*)\|([^<>|]*)>", lambda piece: piece[side], latex)
    return check(typed, words, definitions="".join(f"% asymptote let {x}\n" for x in lets))


@pytest.mark.parametrize(
    ("words", "lets", "latex"),
    [
        *VECTORS,
        *DERIVATIVES_AND_INTEGRALS,
        *RELATIONS,
        *DEFINITIONS,
        *OWN_LETTERS,
        *SMALL_STEPS,
        *FUNCTIONS,
        *OTHER_PARAMETERS,
        *PRIORS_AND_STATISTICS,
        *COVARIATES_AND_SAMPLES,
    ],
)
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


@pytest.mark.parametrize(
    "latex",
    [r"2\{\ell(\hat\theta)-\ell(\theta_0)\} \to \chi^2_p", r"var(\hat\theta) \approx i^{-1}"],
)
def test_what_needs_a_correct_model_fails_without_one(latex):
    verdict = check(latex, iid=True)
    assert (verdict.status, verdict.holds_if) == ("false", ["correct"])


@pytest.mark.parametrize(
    ("latex", "message"),
    [
        (r"\int_0^1 f(x; \theta) dx = 1", "over all values"),
        (r"\int \nabla \log f(x; \theta) dQ(x) = 0", "a measure such as"),
        (r"E_{X \sim q} \nabla \log f(X; \theta) = 0", "a declared density"),
        (r"E_{\hat F} (\hat\theta) = \hat\theta", "the bootstrap"),
        (r"E_{X \sim f(\cdot; \theta)} \nabla \log f(X; \theta) = 0", "the word `correct`"),
        (r"\|\hat\theta - \theta\|_1^2 = \|\hat\theta - \theta\|_2^2", "Euclidean"),
        (r"U^T i^{-1} U \to \chi^2(1)^2", "no power or part"),
        (r"(\hat\theta - \theta)_+ = \hat\theta - \theta", "only indices"),
        (r"\nabla_x \ell(\hat\theta) = 0", "not by the data"),
        (r"g^{-1}(g(\theta)) = \theta", "inverse function"),
        (r"E[\nabla \log f(Y \mid X; \theta) \mid X] = 0", "differ in law"),
        (r"\ell_0(\theta) = \ell(\theta)", "a null model"),
    ],
)
def test_no_part_of_a_formula_is_dropped(latex, message):
    with pytest.raises(AsymptoteError, match=message):
        judged("iid", [ONE], latex, 1)


@pytest.mark.parametrize(
    ("latex", "line"),
    [
        (r"\ell(\theta + \Delta\theta) \approx \ell(\theta)", r"let \Delta\theta be a small step"),
        (r"\nabla \ell(h(x; \theta_0), y) = \nabla \ell(\theta_0; x)", "let h be the prediction function"),
        (r"i_{obs}(\hat\theta) \approx i(\theta)", "let i_{obs} be the information"),
    ],
)  # fmt: skip
def test_the_line_that_a_message_offers_makes_the_claim_readable(latex, line):
    with pytest.raises(AsymptoteError, match=re.escape(f"`% asymptote {line}`")):
        check(latex, SCALAR, definitions="% asymptote let x, y be one observation")
    lets = f"% asymptote let x, y be one observation\n% asymptote {line}"
    assert check(latex, SCALAR, definitions=lets).status == "holds"


def test_each_role_is_known_by_its_own_words():
    assert [meaning_of(role).role for role in DECLARABLE] == DECLARABLE
    assert meaning_of("the Fisher information matrix for one observation").extent == "one"


def test_a_loss_may_be_the_one_that_is_fitted():
    latex, let = r"\nabla R(\hat\theta) = 0", "% asymptote let R be "
    assert check(latex, definitions=let + "the empirical risk").status == "holds"
    (holding,) = filter(None, check(latex, definitions=let + "a loss").readings)
    assert holding.lets == (let + "minus the log-likelihood",)


def test_the_line_of_a_reading_settles_doubtful_typing():
    latex = r"E[\ell'(\theta)]^2 = 0"
    readings = check(latex, SCALAR).readings
    settled = [check(latex, SCALAR, definitions="\n".join(x.lets)).status for x in readings]
    assert settled == [x.status for x in readings]
    assert set(settled) == {"holds", "false"}


def test_an_approximation_gives_the_order_of_its_error():
    verdict = check(r"\hat\theta - \theta \approx \ell'/i", SCALAR)
    assert (verdict.status, verdict.remainder) == ("holds", r"O_p\left(\frac{1}{n}\right)")


def test_a_series_with_an_intermediate_point_says_how_far_it_was_judged():
    latex = r"0 = \ell'(\theta_0) + (\hat\theta - \theta_0) \ell''(\theta^*)"
    assert "It was judged up to" in judged(SCALAR, [BETWEEN], latex, 1).reason


def test_independent_sides_are_not_compared_as_values():
    assert (
        check(r"\ell(\theta; Y) \overset{d}{=} \ell(\theta; Z)", notation="vidoni").status
        == "undecided"
    )


def test_a_bounded_error_is_small_beside_log_n():
    marginal = r"\log \int e^{\ell(\theta)} d\theta \approx \ell(\hat\theta) - "
    assert check(marginal + r"\frac{d}{2} \log n", "iid").status == "holds"
    assert check(marginal + r"d \log n", "iid").status == "false"
    assert check(marginal + r"\frac{d}{2} \log n + d", "iid").status == "false"
