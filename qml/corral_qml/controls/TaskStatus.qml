pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// How a view model's work is going: its progress, then its error or its result.
Loader {
    id: status

    required property var view
    readonly property string said: view.error || view.progress || view.result

    Layout.fillWidth: true
    visible: active
    active: said !== ""
    onSaidChanged: if (said) Accessible.announce(said)

    sourceComponent: ColumnLayout {
        RowLayout {
            visible: status.view.progress !== ""
            spacing: Theme.s

            Spinner {}
            Paragraph {
                text: status.view.progress
            }
        }
        Notice {
            text: status.view.error || status.view.result
            detail: status.view.detail
            tone: status.view.error ? "danger" : status.view.resultTone
        }
    }
}
